// ClickHouse's single-threaded Wasm build. It answers first from a Parquet file, and when warm from a Memory table.
import { readFile } from "node:fs/promises";
import { AsyncChdb } from "chdb-wasm";
import { inLayout, parseRows, structureOf } from "../support/clickhouse-text.mjs";
import { shop } from "../support/shapes.mjs";

const BUNDLE = new URL("../node_modules/chdb-wasm/dist/st/", import.meta.url);

export const wasm = new URL("chdb.wasm", BUNDLE);

export async function start(parquet, { warm }) {
  const database = await AsyncChdb.create({ moduleUrl: new URL("chdb.mjs", BUNDLE).href });
  await database.putFile("/events.parquet", await readFile(parquet));
  const connection = await database.connect();
  await connection.query("SET output_format_json_quote_64bit_integers = 0, use_query_condition_cache = 0");
  let table = `file('/events.parquet', Parquet, 'uid UInt32, ${structureOf(shop)}')`;
  if (warm) {
    await connection.query(`CREATE TABLE events ENGINE = Memory AS SELECT * FROM ${table} ORDER BY uid, ts`);
    table = "events";
  }
  return {
    async ask(query) {
      const result = await connection.query(inLayout(query.clickhouse, { table }), "JSONCompactEachRow");
      return parseRows(result.text());
    },
    followsOurRule: (query) => !query.clickhouseCheck,
    close: () => database.terminate(),
  };
}

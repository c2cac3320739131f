// DuckDB-Wasm on this thread. It answers first from its own database file, and when warm from a table in memory.
// It has integer ids and enums, sorted by event, user and time.
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { QUERIES } from "./duckdb-queries.mjs";

const duckdb = createRequire(import.meta.url)("@duckdb/duckdb-wasm/dist/duckdb-node-blocking.cjs");

export const wasm = new URL("../node_modules/@duckdb/duckdb-wasm/dist/duckdb-eh.wasm", import.meta.url);

const quoted = (text) => `'${text.replaceAll("'", "''")}'`;

async function connect(config = {}) {
  const bundle = { mainModule: fileURLToPath(wasm) };
  const database = await duckdb.createDuckDB({ mvp: bundle, eh: bundle }, new duckdb.VoidLogger(), duckdb.NODE_RUNTIME);
  await database.instantiate();
  database.open(config);
  const connection = database.connect();
  connection.query("SET autoinstall_known_extensions = false; SET autoload_known_extensions = false");
  return { database, connection };
}

/** The CSV has the columns of ClickHouse's tables, in the order wanted. */
export async function load(csv, path) {
  // Without direct I/O, the file comes out with no tables.
  const { connection } = await connect({ useDirectIO: true });
  connection.query(`ATTACH ${quoted(path)} AS stored; USE stored`);
  const source = `read_csv(${quoted(csv)})`;
  const enums = ["event_name", "device", "city"];
  for (const name of enums) connection.query(`CREATE TYPE ${name}s AS ENUM (SELECT DISTINCT ${name} FROM ${source})`);
  const casts = enums.map((name) => `${name}::${name}s AS ${name}`);
  connection.query(`CREATE TABLE events AS SELECT * REPLACE (uid::INTEGER AS uid, ${casts}) FROM ${source}`);
  connection.query("CHECKPOINT; USE memory; DETACH stored");
  connection.close();
}

export async function start(path, { warm }) {
  const { database, connection } = await connect();
  database.registerFileBuffer("stored.duckdb", await readFile(path));
  connection.query("ATTACH 'stored.duckdb' (READ_ONLY)");
  connection.query(warm ? "CREATE TABLE events AS SELECT * FROM stored.events" : "USE stored");
  return {
    ask: ({ name }) => Array.from(connection.query(QUERIES[name]), (row) => row.toArray()),
    close: () => connection.close(),
  };
}

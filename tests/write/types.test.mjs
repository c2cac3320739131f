import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { memoryStore } from "edgefunnel";
import { append, build, compact } from "edgefunnel/write";
import { parquetWriteBuffer } from "hyparquet-writer";
import { readSnapshot } from "../../dist/manifest/snapshot.js";
import { csvFile } from "../support/dataset.mjs";
import { ask, refuses, START } from "./support.mjs";

let nextTime = START;

/** A CSV file whose column `name` has these cells, later than every file before it. */
function csvOf(name, cells) {
  const lines = cells.map((cell) => (name === "user_id" ? `${nextTime++},${cell}` : `${nextTime++},${cell},u`));
  return csvFile(`ts,${name}${name === "user_id" ? "" : ",user_id"}\n${lines.join("\n")}\n`);
}

function objectsOf(values) {
  return values.map((value) => ({ user_id: "u", ts: nextTime++, value }));
}

async function built(input, options) {
  const store = memoryStore();
  await build([input], store, options);
  return store;
}

async function assertColumn(store, name, type, values) {
  const { columns } = (await readSnapshot(store)).layout;
  assert.equal(columns.find((column) => column.name === name).type, type);
  assert.deepEqual((await ask(store, `SELECT "${name}" FROM events ORDER BY ts`)).flat(), values);
}

describe("a build takes the narrowest type that loses nothing", () => {
  const cases = [
    ["value", ["1", "", "-3"], "integer", [1, null, -3]],
    ["value", ["9007199254740993", "1"], "integer", [9007199254740993n, 1]],
    ["value", ["1", "20.50", "1e3"], "float", [1, 20.5, 1000]],
    ["value", ["true", "false"], "boolean", [true, false]],
    ["value", ["", ""], "null", [null, null]],
    ["value", ["9007199254740993", "0.5"], "text"],
    ["value", ["99999999999999999999999", "1"], "text"],
    ["value", ["007", "12"], "text"],
    ["value", ["+4915112345678"], "text"],
    ["value", ["1", "NA", "null"], "text"],
    ["user_id", ["7", "9007199254740993"], "integer", [7, 9007199254740993n]],
    ["user_id", ["007", "7"], "text"],
    ["user_id", ["0", "-0"], "text"],
    ["user_id", ["1.5", "1.50"], "text"],
    ["user_id", ["true", "false"], "text"],
    ["event_name", ["1.1", "1.10"], "text"],
    ["order_id", ["1", "2"], "integer", [1, 2]],
    ["orderId", ["1.5", "12e3"], "text"],
    ["app.version", ["1.1", "1.10"], "text"],
    ["OS Version", ["17.0"], "text"],
    ["amount_paid", ["1.10"], "float", [1.1]],
    ["conversion", ["0.10"], "float", [0.1]],
  ];
  for (const [name, cells, type, values = cells] of cases) {
    test(`${name}: ${cells.join(" ")}`, async () => assertColumn(await built(csvOf(name, cells)), name, type, values));
  }

  test("text that starts far down keeps the spelling of all above it", async () => {
    const cells = [...Array(60_000).fill("1.50"), "n/a"];
    await assertColumn(await built(csvOf("value", cells)), "value", "text", cells);
  });

  test("digits in JSON strings stay text, and binary floats keep every bit", async () => {
    await assertColumn(await built(objectsOf(["12", "13"])), "value", "text", ["12", "13"]);
    const floats = [0.1 + 0.2, Math.PI, 1e-300, 1.7976931348623157e308];
    await assertColumn(await built(objectsOf(floats)), "value", "float", floats);
  });
});

test("type sets a type, and names the value that does not fit it", async () => {
  await assertColumn(await built(csvOf("Zip", ["1"]), { type: { zip: "text" } }), "Zip", "text", ["1"]);
  await assertColumn(
    await built(csvOf("version", ["1.10"]), { type: { version: "float" } }),
    "version",
    "float",
    [1.1],
  );
  await assertColumn(await built(objectsOf(["12"]), { type: { value: "integer" } }), "value", "integer", [12]);
  await refuses(
    built(csvOf("n", ["1", "two"]), { type: { n: "integer" } }),
    "input",
    /line 3: "n" was asked to be integer, which cannot hold "two"/,
  );
});

test("type float rounds digits that a float cannot hold", async () => {
  const thirds = ["33.3333333333333333333"];
  await assertColumn(await built(csvOf("share", thirds)), "share", "text", thirds);
  await assertColumn(await built(csvOf("share", thirds), { type: { share: "float" } }), "share", "float", [100 / 3]);
});

test("a column of numbers never turns to text unexplained", async () => {
  const noticesOf = async (input) => (await build([input], memoryStore())).notices;
  for (const odd of ["n/a", "NaN", "#DIV/0!", "(0.75)", "0.75-", "−0.75", "１９.９９", "about 20"]) {
    assert.deepEqual(await noticesOf(csvOf("price", [odd, "1.5", "2"])), [
      `"price" is text and not a number, because of "${odd}". If that means no value, set null: "${odd}".`,
    ]);
  }
  for (const amount of ["01067", "$19.99", "19.99 €", "19.99 kg", "12%", "1.234.567"]) {
    assert.deepEqual(await noticesOf(csvOf("size", [amount])), [
      `"size" is text and not a number, because of "${amount}".`,
    ]);
  }
  for (const name of ["10.28.181.145", "2.14.0"]) assert.deepEqual(await noticesOf(csvOf("client", [name])), []);
  assert.deepEqual(await noticesOf(objectsOf(["1.5", 2])), [
    '"value" is text, as the input has it. To make it a number, set type: {"value":"float"}.',
  ]);
  assert.deepEqual(await noticesOf(csvOf("city", ["oslo", "lima", "3"])), []);
});

test("null makes markers NULL, in CSV and JSON, but leaves users alone", async () => {
  const options = { null: "NA,\\N" };
  await assertColumn(await built(csvOf("n", ["1", "NA", "\\N"]), options), "n", "integer", [1, null, null]);
  await assertColumn(await built(objectsOf([1.5, "NA"]), options), "value", "float", [1.5, null]);
  await assertColumn(await built(csvOf("user_id", ["NA"]), options), "user_id", "text", ["NA"]);
});

describe("an append widens a column where nothing is lost", () => {
  const cases = [
    ["value", [[""], ["1"]], "integer", [null, 1]],
    ["value", [["1"], ["2.5"]], "float", [1, 2.5]],
    ["value", [["2.50"], ["1"]], "float", [2.5, 1]],
    ["value", [["1"], ["007"]], "text"],
    ["value", [["1"], ["2.5"], ["x"]], "text"],
    ["value", [["true"], ["maybe"]], "text"],
    ["value", [["x"], ["1.50"]], "text"],
    ["value", [["9007199254740993"], ["0.5"]], "text"],
    ["user_id", [["7"], ["007", "7"]], "text"],
    ["app_version", [["1"], ["1.10"]], "text"],
  ];
  for (const [name, [first, ...rest], type, values = [first, ...rest].flat()] of cases) {
    test(`${name}: ${[first, ...rest].join(" then ")}`, async () => {
      const store = await built(csvOf(name, first));
      for (const cells of rest) {
        await compact(store);
        await append([csvOf(name, cells)], store);
      }
      await assertColumn(store, name, type, values);
      await compact(store);
      await assertColumn(store, name, type, values);
      await compact(store, { shards: 2 });
      await assertColumn(store, name, type, values);
    });
  }
});

test("an append that would change stored values is refused, with the flag that allows it", async () => {
  const store = await built(csvOf("price", ["1"]));
  const { notices } = await append([csvOf("price", ["20.50"])], store);
  assert.deepEqual(notices, ['The column "price" was integer, and is now float.']);
  await refuses(
    append([csvOf("price", ["n/a"])], store),
    "input",
    /line 2: "price" is float.*"n\/a".*type: {"price":"text"}/,
  );
  await refuses(
    append([csvOf("price", ["1"])], store, { type: { price: "integer" } }),
    "usage",
    /the dataset holds float/,
  );
  await assertColumn(store, "price", "float", [1, 20.5]);

  await append([csvOf("price", ["n/a"])], store, { type: { price: "text" } });
  await assertColumn(store, "price", "text", ["1", "20.5", "n/a"]);
});

test("an append converts times to the dataset's unit, unless that loses digits", async () => {
  const at = (time) => csvFile(`user_id,ts\nu,${time}\n`);
  const store = await built(at("1767225600000"));
  for (const time of ["1767225601", "1767225602000000", "2026-01-01T00:00:03Z"]) await append([at(time)], store);
  await refuses(append([at("1767225604000001")], store), "input", /ms/);
  await assertColumn(store, "ts", "integer", [START, START + 1000, START + 2000, START + 3000]);
});

test("timestamps in other columns are brought to one unit, or refused", async () => {
  const micros = (count) => {
    const columnData = [
      { name: "user_id", data: ["u"] },
      { name: "ts", data: [BigInt(nextTime++)] },
      { name: "value", data: [count] },
    ];
    const schema = [
      { name: "root", num_children: 3 },
      { name: "user_id", type: "BYTE_ARRAY", converted_type: "UTF8", repetition_type: "REQUIRED" },
      { name: "ts", type: "INT64", repetition_type: "REQUIRED" },
      { name: "value", type: "INT64", converted_type: "TIMESTAMP_MICROS", repetition_type: "REQUIRED" },
    ];
    return new Blob([parquetWriteBuffer({ columnData, schema })]);
  };
  const store = await built(objectsOf([new Date(1000)]));
  await append([micros(2_000_000n)], store);
  await refuses(append([micros(2_000_001n)], store), "input", /instants in ms.*is finer/);
  await refuses(append([objectsOf(["soon"])], store), "input", /instants in ms.*"soon"/);
  await assertColumn(store, "value", "integer", [1000, 2000]);

  const asText = await built(objectsOf([new Date(1000)]), { type: { value: "text" } });
  await append([micros(2_000_001n)], asText);
  await assertColumn(asText, "value", "text", ["1970-01-01T00:00:01.000Z", "1970-01-01T00:00:02.000001Z"]);
});

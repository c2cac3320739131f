import assert from "node:assert/strict";
import { test } from "node:test";
import { memoryStore, open } from "edgefunnel";
import { append, build, compact } from "edgefunnel/write";
import { ask, losingTo, refuses, START } from "./support.mjs";

const rows = (...values) => values.map((n, row) => ({ user_id: "a", ts: START + row, n }));
const typeOf = ({ columns }) => columns.find(({ name }) => name === "n").type;

async function built(input, options) {
  const store = memoryStore();
  await build([input], store, options);
  return store;
}

test("a value that does not fit a pin is a bad row, in every later append", async () => {
  const store = await built(rows(1), { pin: { N: "integer" } });
  await compact(store, { shards: 2 });
  await refuses(append([rows(2, "n/a")], store), "input", /row 2: "n" is pinned to integer.*"n\/a".*misfits: "aside"/);
  const result = await append([rows("15", "n/a", 1.5)], store, { skipBadRows: true });
  assert.deepEqual([result.rows, result.skippedRows, typeOf(result)], [1, 2, "integer"]);
  await append([rows("NA", "x")], store, { null: "NA", misfits: "aside" });
  assert.deepEqual(await ask(store, 'SELECT SUM(n), COUNT(*), COUNT("misfit.n") FROM events'), [[16, 4, 1]]);
  await refuses(append([rows("x")], store), "input", /pinned/);
});

test("each type keeps what it can hold, and the rest goes aside as it was written", async () => {
  const long = `1.${"0".repeat(400)}`;
  const cases = {
    integer: [
      [
        ["-7", -7],
        [" 8 ", 8],
        ["9.0", 9],
        ["-9223372036854775808", -(2n ** 63n)],
        ["", null],
      ],
      ["007", "+1", "1.5", "9223372036854775808", "1e3", "true"],
    ],
    float: [
      [
        [".5", 0.5],
        ["5.", 5],
        ["1E-3", 0.001],
        ["0.1000000000000000000001", 0.1],
        ["9007199254740993", 2 ** 53],
      ],
      ["00.5", "1e999", "NaN", "1,5", "-", long],
    ],
    boolean: [
      [
        ["TRUE", true],
        [false, false],
      ],
      ["1", "yes"],
    ],
  };
  for (const [type, [fitting, misfits]] of Object.entries(cases)) {
    const store = await built(rows(null), { pin: { n: type }, misfits: "aside", select: "n" });
    const result = await append([rows(...fitting.map(([cell]) => cell), ...misfits)], store);
    assert.ok(
      result.notices.includes(
        `Values that do not fit "n" became NULL, with their text in "misfit.n": ${misfits.length}.`,
      ),
    );
    const stored = await ask(store, 'SELECT n, "misfit.n" FROM events WHERE ts > ? OR n IS NOT NULL ORDER BY ts', [
      START,
    ]);
    assert.deepEqual(stored, [...fitting.map(([, value]) => [value, null]), ...misfits.map((text) => [null, text])]);
  }
});

test("a word among decimal commas is the only misfit", async () => {
  const csv = `user_id;ts;n\na;${START};1.234,5\na;${START + 1};k. A.\na;${START + 2};2,125\n`;
  const store = await built({ name: "a.csv", bytes: [Buffer.from(csv)] }, { pin: { n: "float" }, misfits: "aside" });
  assert.deepEqual(await ask(store, 'SELECT n, "misfit.n" FROM events ORDER BY ts'), [
    [1234.5, null],
    [null, "k. A."],
    [2.125, null],
  ]);
});

test("a pin is set, widened and taken off with no input", async () => {
  const store = await built(rows(1));
  await append([], store, { pin: { n: "integer" }, misfits: "aside" });
  await refuses(append([rows(2)], store, { type: { n: "text" } }), "usage", /pinned to integer\. To change the pin/);
  assert.equal(typeOf(await append([], store, { pin: { n: "float" } })), "float");
  assert.deepEqual((await (await open(store)).info()).pins, [{ column: "n", misfits: "aside" }]);
  await refuses(append([], store, { pin: { n: "integer" } }), "usage", /^pin cannot .* holds float/);
  await refuses(append([], store, { pin: { m: "integer" } }), "usage", /^pin names "m", but the columns are .*"n"/);
  await append([], store, { pin: { n: "none" } });
  assert.equal(typeOf(await append([rows("x")], store, { type: { n: "text" } })), "text");

  await refuses(append([], store, { pin: { m: "float" } }), "usage", /^pin names "m"/);
  await refuses(append([], store, { pin: { n: "date" } }), "usage", /must be one of/);
  for (const key of ["user_id", "ts"]) {
    await refuses(append([rows(1)], store, { pin: { [key]: "integer" } }), "usage", /cannot be pinned/);
  }
});

test("a pin that another writer sets meanwhile keeps the column from widening", async () => {
  const store = await built(rows(1));
  const racing = losingTo(store, () => append([], store, { pin: { n: "integer" } }));
  await refuses(append([rows("n/a")], racing), "input", /cannot hold "n\/a"/);
  assert.deepEqual(await ask(store, "SELECT n FROM events"), [[1]]);
});

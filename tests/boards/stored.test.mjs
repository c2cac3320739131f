import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { folderStore, memoryStore, toJson } from "edgefunnel";
import { applyEdits, editBoards, noBoards, readBoards } from "edgefunnel/boards";
import { append, build, compact, deleteUser, expire, sweep, verify } from "edgefunnel/write";
import { scratchFolder } from "../cli/support.mjs";
import { buildStore, csvFile } from "../support/dataset.mjs";
import { faultyStore } from "../support/faulty-store.mjs";
import { addBoard, addChart, assertRacesLoseNothing, board, CSV, chart, idsOf } from "./support.mjs";

const scratch = await scratchFolder();
const manifest = (await (await buildStore(CSV)).read("manifest.json")).bytes;

async function emptyDataset(store = memoryStore()) {
  await store.write("manifest.json", manifest);
  return store;
}

const textOf = async (store) => new TextDecoder().decode((await store.read("boards.json")).bytes);
const storeText = (store, text) => store.write("boards.json", new TextEncoder().encode(text));
const edited = (boards, ...edits) => applyEdits({ ...noBoards(), boards }, edits).boards;

test("charts are added, moved and removed by id, so a neighbour that is gone does no harm", () => {
  const order = (...edits) => {
    const onBoard = edits.map((edit) => ({ boardId: "x", ...edit }));
    return idsOf(edited([board("x", "a", "b", "c")], ...onBoard)[0].charts).join("");
  };
  assert.equal(order({ ...addChart("x", "d"), before: "b" }), "adbc");
  assert.equal(order({ ...addChart("x", "d"), before: "gone" }), "abcd");
  assert.equal(order(addChart("x", "a")), "abc");
  assert.equal(order({ type: "moveChart", chartId: "a", before: "c" }), "bac");
  assert.equal(order({ type: "moveChart", chartId: "a" }), "bca");
  assert.equal(order({ type: "moveChart", chartId: "b", before: "b" }), "abc");
  assert.equal(order({ type: "removeChart", chartId: "b" }, { type: "removeChart", chartId: "b" }), "ac");
});

test("an edit that would lose another's work is refused", () => {
  const boards = [{ ...board("x", "a", "b"), timeZone: "UTC" }];
  const onA = { boardId: "x", chartId: "a" };
  const cases = [
    [{ type: "removeBoard", boardId: "x", expect: { ...boards[0], charts: [chart("a")] } }, "conflict"],
    [{ type: "removeBoard", boardId: "x", expect: board("x", "a", "b") }, "conflict"],
    [{ type: "removeChart", ...onA, expect: chart("a", { name: "old" }) }, "conflict"],
    [{ type: "changeBoard", boardId: "x", set: { timeZone: "CET" }, expect: { timeZone: null } }, "conflict"],
    [{ type: "addChart", boardId: "x", chart: chart("a", { name: "other" }) }, "exists"],
    [addBoard("x"), "exists"],
    [{ type: "changeChart", ...onA, chartId: "gone", set: { name: "n" } }, "not_found"],
    [addChart("gone", "c"), "not_found"],
  ];
  for (const [edit, code] of cases) assert.throws(() => edited(boards, edit), { code }, toJson(edit));

  const agreeing = { type: "changeBoard", boardId: "x", set: { timeZone: "UTC" }, expect: { timeZone: null } };
  assert.deepEqual(edited(boards, agreeing), boards);
  assert.deepEqual(edited(boards, { ...agreeing, set: { timeZone: null }, expect: {} }), [board("x", "a", "b")]);
});

test("edits that are wrong or past a limit store nothing, not even the good ones beside them", async () => {
  const store = await emptyDataset();
  await editBoards(store, [addBoard("x", "a")]);
  const before = await textOf(store);
  const many = (count) => Array.from({ length: count }, (_, index) => `n${index}`);
  const nested = (depth) => JSON.parse(`${"[".repeat(depth)}${"]".repeat(depth)}`);
  const set = (fields) => [{ type: "changeChart", boardId: "x", chartId: "a", set: fields }];
  const cases = [
    [[{ type: "renameBoard" }], "usage", /1\.type/],
    [[{ ...addChart("x", "b"), befor: "a" }], "usage", /1\.befor/],
    [[addBoard("a/b")], "usage", /1\.board\.id/],
    [[addBoard("y", "a", "a")], "usage", /same id/],
    [set({ id: "b" }), "usage", /cannot set/],
    [set({ name: " " }), "usage", /name: It is blank/],
    [set({ name: null }), "usage", /name/],
    [set({ content: { spec: [] } }), "usage", /content\.spec/],
    [set({ content: JSON.parse('{"__proto__":{"spec":{}}}') }), "usage", /not valid/],
    // The first is too deep as an edit, and the second only where it would lie in the file.
    [set({ note: nested(1000) }), "usage", /nested/],
    [set({ note: nested(97) }), "usage", /nested/],
    [many(300).map((id) => addChart("x", id)), "usage", /256 edits/],
    [set({ name: "n".repeat(201) }), "limit", /200 characters/],
    [set({ note: "n".repeat(2 ** 20) }), "limit", /1 MiB/],
    [many(100).map((id) => addChart("x", id)), "limit", /"x" is full/],
    [many(100).map((id) => addBoard(id)), "limit", /100 boards/],
  ];
  for (const [edits, code, message] of cases) {
    await assert.rejects(editBoards(store, [addBoard("good"), ...edits]), { code, message });
  }
  await assert.rejects(editBoards(store, [], { id: "a b" }), { code: "usage", option: "id" });
  assert.equal(await textOf(store), before);

  const overfull = [board("x", ...many(150))];
  assert.equal(edited(overfull, { type: "removeChart", boardId: "x", chartId: "n0" })[0].charts.length, 149);
});

test("editors who save at once lose nothing, in memory and in a folder", async () => {
  for (const store of [await emptyDataset(), await emptyDataset(folderStore(join(scratch, "race")))]) {
    const save = (edits) =>
      editBoards(store, edits).then(
        () => "saved",
        (error) => error.code,
      );
    await assertRacesLoseNothing([save], () => readBoards(store));
  }
});

test("a save is made once, whichever call fails and whether or not it took effect", async () => {
  const rename = { type: "changeBoard", boardId: "x", set: { name: "Ann's" } };
  for (const when of ["before", "after"]) {
    const inner = await emptyDataset();
    await editBoards(inner, [addBoard("x")]);
    const first = editBoards(faultyStore(inner, { failAt: 2, when }), [rename], { id: "ann" });
    if (when === "before") await assert.rejects(first, { code: "store" });
    else assert.deepEqual(await first, { revision: 2 });

    await editBoards(inner, [{ ...rename, set: { name: "Bob's" } }]);
    await editBoards(inner, [rename], { id: "ann" });
    const { boards, revision } = await readBoards(inner);
    assert.deepEqual([boards[0].name, revision], [when === "before" ? "Ann's" : "Bob's", 3]);
  }
});

test("a store that ignores conditions is warned of, and a place with no dataset is refused", async () => {
  const inner = await emptyDataset();
  const careless = { ...inner, honoursConditions: undefined, write: (key, bytes) => inner.write(key, bytes) };
  assert.match((await editBoards(careless, [addBoard("x")])).warnings[0], /ignores conditional writes/);
  await assert.rejects(editBoards(memoryStore(), [addBoard("x")]), { code: "not_found" });
  await assert.rejects(readBoards(memoryStore()), { code: "not_found" });
});

test("a save leaves the manifest alone, and every change to the dataset leaves the boards alone", async () => {
  const store = await buildStore(CSV);
  const before = await store.read("manifest.json");
  await editBoards(store, [addBoard("x", "a")]);
  assert.deepEqual(await store.read("manifest.json"), before);

  const text = await textOf(store);
  await append([csvFile(CSV)], store);
  await compact(store);
  await compact(store, { shards: 2 });
  await deleteUser(store, "bob");
  await expire(store, new Date("2026-02-01"));
  await build([csvFile(CSV)], store, { overwrite: true });
  assert.ok((await sweep(store, { graceMs: 0 })).deleted > 0);
  await verify(store);
  assert.equal(await textOf(store), text);
});

test("the stored fixture opens, and a save keeps every field and digit that it does not know", async () => {
  const fixture = (await readFile(new URL("../fixtures/boards/1.json", import.meta.url), "utf8")).trim();
  const store = await emptyDataset();
  await storeText(store, fixture);
  const { boards } = await readBoards(store);
  assert.deepEqual(idsOf(boards[0].charts), ["checkout", "daily", "early", "back", "after"]);
  assert.equal(boards[1].charts[0].content.spec.from, 1767225600000000001n);

  const rename = { type: "changeChart", boardId: "later", chartId: "unknown", set: { name: "Renamed" } };
  await editBoards(store, [rename], { id: "new" });
  const expected = fixture
    .replace("A forecast", "Renamed")
    .replace('"revision":7', '"revision":8')
    .replace('"],"folders"', '","new"],"folders"');
  assert.equal(await textOf(store), expected);
});

test("a file that is damaged or of a later version is reported, and never replaced", async () => {
  const good = toJson({ ...noBoards(), boards: [board("x")] });
  const cases = [
    ["", "corrupt"],
    [good.slice(0, -5), "corrupt"],
    ['{"boards":[]}', "corrupt"],
    [good.replace('"charts":[]', '"charts":7'), "corrupt"],
    [good.replace('"version":1', '"version":2'), "version"],
  ];
  const store = await emptyDataset();
  for (const [text, code] of cases) {
    await storeText(store, text);
    await assert.rejects(editBoards(store, [addBoard("y")]), { code, message: /boards\.json/ });
    assert.equal(await textOf(store), text);
  }
  // As an editor on Windows may save it.
  await storeText(store, `\ufeff${JSON.stringify(JSON.parse(good), null, 2).replaceAll("\n", "\r\n")}`);
  assert.deepEqual((await readBoards(store)).boards, [board("x")]);
});

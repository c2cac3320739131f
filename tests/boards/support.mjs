import assert from "node:assert/strict";

export const CSV = "user_id,ts,event_name\nann,2026-01-01,view\nann,2026-02-01,buy\nbob,2026-02-02,view\n";

export const chart = (id, fields) => ({ id, name: id, content: { spec: { steps: ["view", "buy"] } }, ...fields });
export const board = (id, ...chartIds) => ({ id, name: id, charts: chartIds.map((chartId) => chart(chartId)) });
export const addBoard = (...ids) => ({ type: "addBoard", board: board(...ids) });
export const addChart = (boardId, id) => ({ type: "addChart", boardId, chart: chart(id) });
export const idsOf = (items) => items.map(({ id }) => id);

/**
 * Several editors save at once, on one board and beside it. Each of `savers` takes edits, and resolves to "saved" or
 * an error's code. `read` resolves to the file.
 */
export async function assertRacesLoseNothing(savers, read) {
  const atOnce = (saves) => Promise.all(saves.map((edit, index) => savers[index % savers.length]([edit])));
  const start = (await read()).revision;
  assert.deepEqual(await atOnce([addBoard("race", "a", "b", "c"), addBoard("beside")]), ["saved", "saved"]);

  const added = ["d", "e", "f", "g", "h", "i"];
  const onA = { type: "changeChart", boardId: "race", chartId: "a" };
  const content = { spec: { steps: ["buy"] } };
  const saves = [
    ...added.map((id) => addChart("race", id)),
    { ...onA, set: { name: "First" }, expect: { name: "a" } },
    { ...onA, set: { content }, expect: { content: chart("a").content } },
    { type: "moveChart", boardId: "race", chartId: "c", before: "a" },
    { type: "removeChart", boardId: "race", chartId: "b", expect: chart("b") },
    { type: "changeBoard", boardId: "race", set: { timeZone: "Asia/Tokyo" }, expect: { timeZone: null } },
    addChart("beside", "z"),
  ];
  assert.deepEqual(await atOnce(saves), Array(saves.length).fill("saved"));

  // Of rivals for one field exactly one wins, and the others are told.
  const names = ["Ann's", "Bob's", "Cy's"];
  const outcomes = await atOnce(names.map((name) => ({ ...onA, set: { name }, expect: { name: "First" } })));
  assert.deepEqual(outcomes.toSorted(), ["conflict", "conflict", "saved"]);

  const { boards, revision } = await read();
  const { charts, timeZone } = boards.find(({ id }) => id === "race");
  assert.deepEqual(charts.slice(0, 2), [chart("c"), { id: "a", name: names[outcomes.indexOf("saved")], content }]);
  assert.deepEqual(idsOf(charts.slice(2)).sort(), added);
  assert.equal(timeZone, "Asia/Tokyo");
  assert.deepEqual(idsOf(boards.find(({ id }) => id === "beside").charts), ["z"]);
  assert.equal(revision, start + 2 + saves.length + 1);
}

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { signToken } from "edgefunnel/token";
import { build } from "edgefunnel/write";
import { assertRefused, numbered, startEdge } from "../edge/support.mjs";
import { addBoard, assertRacesLoseNothing, board, idsOf } from "./support.mjs";

const secret = "0123456789abcdef".repeat(2);
const edge = await startEdge({ vars: { SIGNING_SECRET: secret }, faulty: true });
after(edge.stop);
for (const name of ["race", "app"]) await build([numbered(0, 3)], edge.store(name));

const post = (name, body, token = "writer") => edge.send(`${name}/boards`, { token, body });

test("editors who save at once on the Worker lose nothing, and make no commit", async () => {
  const save = async (edits) => (await post("race", { edits })).body.error?.code ?? "saved";
  await assertRacesLoseNothing([save], () => edge.ok("race/boards"));
  assert.equal((await edge.ok("race/info")).revision, 1);
});

test("a reader is told whether its token may save, and a writer is shown no board", async () => {
  const signed = (claims) => signToken({ secret, dataset: "app", filter: null, ...claims });
  const editor = await signed({ scopes: ["read", "write"] });
  assert.deepEqual((await post("app", { edits: [addBoard("x", "a")] }, editor)).body, { revision: 1 });
  const { boards, writable } = await edge.ok("app/boards");
  assert.deepEqual([boards, writable], [[board("x", "a")], false]);
  assert.equal((await edge.ok("app/boards", { token: editor })).writable, true);

  for (const token of ["writer", "counter", await signed({ filter: "n = 1" })]) {
    for (const path of ["app/boards", "app/files/boards.json"]) {
      assertRefused(await edge.send(path, { token }), 403, "forbidden");
    }
  }
  const file = await edge.send("app/files/boards.json");
  assert.deepEqual(JSON.parse(file.text).boards, boards);
  assert.match(file.headers.get("cache-control"), /^no-store/);
});

test("a save whose answer from R2 is lost is made once", async () => {
  let lost = 0;
  edge.fault = ({ method, key, when }) => method === "put" && key === "app/boards.json" && when === "after" && !lost++;
  const { revision } = await edge.ok("app/boards");
  const body = { id: "once", edits: [addBoard("y")] };
  for (const answer of [await post("app", body), await post("app", body)]) {
    assert.deepEqual(answer.body, { revision: revision + 1 });
  }
  assert.ok(lost > 0);
  assert.ok(idsOf((await edge.ok("app/boards")).boards).includes("y"));
});

test("a bad save is refused, and makes no dataset", async () => {
  assertRefused(await post("app", { edit: [] }), 400, "usage");
  assertRefused(await post("app", { edits: [{ type: "addBoard" }] }), 400, "usage");
  assertRefused(await post("typo", { edits: [addBoard("x")] }), 404, "not_found");
  assert.deepEqual((await edge.ok("/v1/datasets")).datasets, ["app", "race"]);
});

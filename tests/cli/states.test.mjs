import assert from "node:assert/strict";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { coldRows, SQL, workloadCsv } from "../query/support.mjs";
import { buildStore } from "../support/dataset.mjs";
import { startMinio } from "../support/minio.mjs";
import { edgefunnel, scratchFolder } from "./support.mjs";

const cwd = await scratchFolder();
const csv = workloadCsv(5000);
await writeFile(join(cwd, "events.csv"), csv);
const expected = await coldRows(await buildStore(csv), SQL.window);

/** Builds a dataset at `base`, and takes it through every command that deals in states. */
async function useStates(base, env) {
  const data = `${base}/data`;
  async function run(...args) {
    const { status, stdout, stderr } = await edgefunnel(args, { cwd, env });
    assert.equal(status, 0, stderr);
    return { stdout, stderr };
  }
  const json = async (...args) => JSON.parse((await run(...args, "--format", "json")).stdout);

  await run("build", "events.csv", "--out", data, "--shards", "2", "--partition", "week");
  const ids = (await json("info", data)).segments.filter(({ shard }) => shard === 0).map(({ id }) => id);
  const [a, b, c, ab] = ["a", "b", "c", "ab"].map((name) => `${base}/${name}.efq`);
  await Promise.all([
    run("partial", data, SQL.window, "--segments", ids[0], "--out", a),
    run("partial", data, SQL.window, "--shards", "1", "--out", b),
    run("partial", data, SQL.window, "--segments", ids.slice(1).join(), "--out", c),
  ]);
  await run("merge", data, SQL.window, a, b, "--out", ab);
  assert.deepEqual((await json("merge", data, SQL.window, c, ab)).rows, expected);
  assert.deepEqual((await json("merge", data, SQL.window, ab, "--allow-incomplete")).missingShards, [0]);
  for (const [states, named] of [
    [[b, c], ids[0]],
    [[ab, c, a], a],
  ]) {
    const { status, stdout, stderr } = await edgefunnel(["merge", data, SQL.window, ...states], { cwd, env });
    assert.deepEqual([status, stdout, stderr.includes(named)], [1, "", true], stderr);
  }

  assert.match((await run("precompute", data, SQL.window)).stderr, /Stored 2 states.*2 computed/);
  for (const [flags, shardsPrecomputed] of [
    [[], 2],
    [["--no-precomputed"], 0],
  ]) {
    const { rows, stats } = await json("query", data, SQL.window, ...flags);
    assert.deepEqual([rows, stats.shardsPrecomputed], [expected, shardsPrecomputed]);
  }
  await run("precompute", data, SQL.window, "--remove");
  assert.equal((await json("query", data, SQL.window)).stats.shardsPrecomputed, 0);
}

test("states in a folder", () => useStates("work"));

test("states in a bucket", async (context) => {
  const minio = await startMinio();
  context.after(() => minio.close());
  await useStates(`s3://${minio.bucket}/work`, minio.env);
});

test("the help says that a spec may stand in place of SQL", async () => {
  for (const command of ["partial", "merge", "precompute"]) {
    assert.match((await edgefunnel([command, "--help"])).stdout, /funnel's\s+spec/, command);
  }
});

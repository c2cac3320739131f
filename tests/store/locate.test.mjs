import assert from "node:assert/strict";
import { lstat, readdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { locate, readObject, writeObject } from "../../dist/node/locate.js";
import { locate as locateRemote } from "../../dist/store/locate.js";
import { startHttpHost } from "../support/http-host.mjs";
import { bytesOf, temporaryFolder, textOf } from "./conformance.mjs";

test("a path, a file URL, an HTTP URL and a store all lead to the same objects", async (t) => {
  const folder = join(await temporaryFolder(t), "50% #1");
  await writeObject(join(folder, "a"), bytesOf("found"));
  const host = await startHttpHost(folder);
  t.after(host.close);
  const fileUrl = pathToFileURL(folder);
  for (const location of [folder, fileUrl, fileUrl.href, host.url, new URL(host.url), await locate(folder)]) {
    assert.equal(textOf(await (await locate(location)).read("a")), "found");
  }
  for (const location of [`${folder}/a`, `${fileUrl}/a`, `${host.url}a`]) {
    assert.deepEqual(await readObject(location), bytesOf("found"));
    await assert.rejects(readObject(`${location}bsent`), { code: "not_found", message: /absent does not exist/ });
  }
  await assert.rejects(writeObject(`${host.url}b`, bytesOf("")), { code: "store", message: /405.*accept a PUT/ });
  assert.deepEqual(await readdir(folder), ["a"]);
});

test("writing to a link writes through it, and a folder is named", async (t) => {
  const folder = await temporaryFolder(t);
  await symlink("target", join(folder, "link"));
  await writeObject(join(folder, "link"), bytesOf("through"));
  assert.ok((await lstat(join(folder, "link"))).isSymbolicLink());
  assert.deepEqual(await readObject(join(folder, "target")), bytesOf("through"));
  await assert.rejects(writeObject(folder, bytesOf("")), { code: "store", message: /it is a folder/ });
  await assert.rejects(readObject(folder), { code: "store", message: /it is a folder/ });
});

test("a location that cannot be used is a usage error", async () => {
  for (const location of ["", undefined, {}, "gs://bucket/a", "s3://", "http://", "http://me:pw@127.0.0.1/"]) {
    await assert.rejects(locate(location), { code: "usage" });
  }
  await assert.rejects(locateRemote("some/folder"), { code: "usage" });
  await assert.rejects(locateRemote("file:///some/folder"), { code: "usage" });
});

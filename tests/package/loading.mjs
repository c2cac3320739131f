import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";

/** Runs Node, and tells which libraries and which of the package's own modules it loaded. */
export function traced(app, args) {
  const file = join(app.folder, "trace.txt");
  rmSync(file, { force: true });
  app.run(process.execPath, ["--import", "./trace.js", ...args], { env: { ...process.env, TRACE: file } });
  const urls = readFileSync(file, "utf8").split("\n");
  const own = urls.filter((url) => url.includes("node_modules/edgefunnel/dist/"));
  assert.ok(own.length > 0, "the trace saw the package");
  return { libraries: librariesIn(urls), own };
}

export function librariesIn(paths) {
  const names = paths.flatMap((path) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
  return [...new Set(names)].filter((name) => name !== "edgefunnel").sort();
}

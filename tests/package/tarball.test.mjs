// One file, since all of these share one installation.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { publint } from "publint";
import { formatMessage } from "publint/utils";
import { preview, build as viteBuild } from "vite";
import { launchBrowser } from "../support/browser.mjs";
import { ANSWER, CSV, SQL } from "./app/events.js";
import { installTarball, tool } from "./install.mjs";
import { librariesIn, traced } from "./loading.mjs";
import { askWorker } from "./workerd.mjs";

const CLI = "node_modules/.bin/edgefunnel";

let app;
before(() => {
  app = installTarball();
  writeFileSync(join(app.folder, "events.csv"), CSV);
  app.run(CLI, ["build", "events.csv", "--out", "data"]);
});
after(() => app?.remove());

describe("the tarball", () => {
  test("passes publint", async () => {
    const tarball = new Uint8Array(readFileSync(app.tarball)).buffer;
    const { messages, pkg } = await publint({ pack: { tarball }, level: "warning" });
    assert.deepEqual(
      messages.map((message) => formatMessage(message, pkg)),
      [],
    );
  });

  test("installs with no warning about a package", () => {
    assert.doesNotMatch(app.installMessages, /warn (install-scripts|deprecated|EBADENGINE|ERESOLVE)/);
  });

  test("holds built files and the manual only, so that installing it compiles nothing", () => {
    const outside = app.files.filter((path) => !/^(dist\/|docs\/|package\.json$|README\.md$|LICENSE$)/.test(path));
    assert.deepEqual(outside, []);
    const { packages } = JSON.parse(readFileSync(join(app.folder, "package-lock.json"), "utf8"));
    assert.deepEqual(
      Object.keys(packages).filter((name) => packages[name].hasInstallScript),
      [],
    );
  });

  test("has the licences of what is linked into the engine", () => {
    for (const path of [
      "LICENSE",
      "dist/licenses/CRoaring.txt",
      "dist/licenses/xxHash.txt",
      "dist/licenses/zstd.txt",
    ]) {
      assert.ok(app.files.includes(path), path);
    }
  });

  test("has the licences of what the dashboard bundles, and the site has its own copy of all", () => {
    const read = (path) => readFileSync(join(app.folder, "node_modules/edgefunnel/dist", path), "utf8");
    const bundled = read("licenses/dashboard-and-element.txt");
    for (const name of ["preact", "chart.js", "@fontsource-variable/inter", "hyparquet", "lz4js"]) {
      assert.ok(bundled.includes(`==== ${name} `), name);
    }
    const copy = read("site/licenses.txt");
    assert.ok(copy.includes(bundled) && copy.includes(read("licenses/CRoaring.txt")));
  });
});

describe("once installed", () => {
  test("the command queries what it built", () => {
    assert.deepEqual(JSON.parse(app.run(CLI, ["query", "data", SQL, "--format", "json"])).rows, ANSWER.rows);
  });

  test("Node builds and queries", () => {
    assert.deepEqual(JSON.parse(app.run(process.execPath, ["node.js"])), ANSWER);
  });

  for (const [module, resolution] of [
    ["nodenext", "nodenext"],
    ["esnext", "bundler"],
  ]) {
    test(`TypeScript finds the types with ${resolution} resolution`, () => {
      const flags = ["--noEmit", "--strict", "--target", "es2023", "--module", module];
      assert.equal(app.run(tool("tsc"), [...flags, "--moduleResolution", resolution, "typed.ts"]), "");
    });
  }

  test("a Vite build builds and queries in Chromium", async (t) => {
    const config = { root: app.folder, logLevel: "error", preview: { host: "127.0.0.1", port: 0 } };
    await viteBuild(config);
    const server = await preview(config);
    t.after(() => server.close());
    const browser = await launchBrowser();
    t.after(() => browser.close());
    const page = await browser.newPage();
    await page.goto(server.resolvedUrls.local[0]);
    assert.deepEqual(await page.evaluate(() => globalThis.answer), ANSWER);
  });

  test("the command writes the dashboard", () => {
    app.run(CLI, ["site", "site"]);
    const page = readFileSync(join(app.folder, "site/index.html"), "utf8");
    const script = /<script type="module" src="([^"]+)"/.exec(page)[1];
    assert.ok(existsSync(join(app.folder, "site", script)), script);
  });

  test("a Worker builds and queries", async () => {
    assert.deepEqual(await (await askWorker(app, "worker.js", "/")).json(), ANSWER);
  });

  test("a Worker can be made of the exported handler", async () => {
    const response = await askWorker(app, "own-handler.js", "/v1/datasets", { READ_TOKEN: "a-token-for-this-test" });
    assert.equal(response.status, 401);
  });
});

describe("each entry point loads only what it needs", () => {
  const WRITER = /dist\/(write\/|input\/(read-|csv\/|records\/|bytes\/))/;
  const COMMAND_LINE = /dist\/(cli\/|node\/dashboard)/;

  test("a query in Node: no library, and nothing that writes", () => {
    const { libraries, own } = traced(app, ["--input-type=module", "-e", `(await import("./reader.js")).ask("data")`]);
    assert.deepEqual(libraries, []);
    assertNone(own, WRITER, COMMAND_LINE);
  });

  test("a build from CSV in Node: nothing for Parquet, Arrow, archives or S3", () => {
    const { libraries, own } = traced(app, ["node.js"]);
    assert.deepEqual(libraries, ["lossless-json"]);
    assertNone(own, COMMAND_LINE);
  });

  test("the query command: no file parser, and nothing that writes", () => {
    const { libraries, own } = traced(app, [CLI, "query", "data", SQL]);
    assertNone(libraries, /hyparquet|flechette|zip|zstd|lz4|aws4|hono/);
    assertNone(own, WRITER);
  });

  test("a bundle that only reads: no library at first, no writer and nothing of Node's", async () => {
    const build = {
      write: false,
      rollupOptions: { input: join(app.folder, "reader.js"), preserveEntrySignatures: "strict" },
    };
    const { output } = await viteBuild({ root: app.folder, logLevel: "error", build });
    const modules = output.flatMap((chunk) => chunk.moduleIds ?? []);
    assertNone(modules, WRITER, /dist\/node\/|browser-external/);
    assert.deepEqual(librariesIn(output.find((chunk) => chunk.isEntry).moduleIds), []);
  });
});

function assertNone(names, ...patterns) {
  const found = names.filter((name) => patterns.some((pattern) => pattern.test(name)));
  assert.deepEqual(found, []);
}

// Checks that imports point one way, in C and TypeScript. Biome checks the rest: see biome.json.

import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path/posix";

/** A folder may import only those before it. "." stands for the files at the top. */
const LAYERS = {
  engine:
    ". base segment job identity expr funnel plan sql scalar aggregate operator scan dialect query analysis input write".split(
      " ",
    ),
  wasm: "base bindings store manifest boards query analysis export . input write pinot node kafka cli".split(" "),
};
const PUBLIC_HEADERS = ["engine/edgefunnel.h", "engine/low_memory.h"];
/** Its C is compiled apart from the engine. */
const DECODERS = "wasm/bindings/decoders";

function fail(file, message) {
  console.error(`${file}: ${message}`);
  process.exitCode = 1;
}

function importsOf(file, text) {
  const found = (pattern) => [...text.matchAll(pattern)].map(([, path]) => path);
  const includeFolder = file.startsWith(DECODERS) ? DECODERS : "engine";
  if (/\.[ch]$/.test(file)) return found(/^#include "(.+)"/gm).map((path) => join(includeFolder, path));
  return found(/\b(?:from |import |import\()"(\.[^"]*)"/g).map((path) => join(dirname(file), path));
}

function layerOf(file) {
  const [root, folder, ...rest] = file.split("/");
  return { root, index: LAYERS[root]?.indexOf(rest.length > 0 ? folder : ".") ?? -1 };
}

function checkLayers(file, imports) {
  const own = layerOf(file);
  if (own.index < 0) return fail(file, "its folder is not among the layers of tools/check-imports.mjs");
  for (const target of imports) {
    const { root, index } = layerOf(target);
    const isBelow = root === own.root && index >= 0 && index <= own.index;
    if (!isBelow && !PUBLIC_HEADERS.includes(target)) fail(file, `imports ${target}, which is not in a layer below it`);
  }
}

/** `path` is the chain of includes that led to `file`. A file that has been followed is taken out of `includes`. */
function checkCycles(includes, file, path) {
  if (path.includes(file)) return fail(file, `includes itself: ${[...path, file].join(" > ")}`);
  for (const target of includes.get(file) ?? []) checkCycles(includes, target, [...path, file]);
  includes.delete(file);
}

const includes = new Map();
for (const root of ["engine", "wasm", "web", "edge"]) {
  for (const name of readdirSync(root, { recursive: true }).filter((name) => /\.([ch]|tsx?)$/.test(name))) {
    const file = join(root, name);
    const text = readFileSync(file, "utf8");
    const imports = importsOf(file, text);
    if (root in LAYERS) checkLayers(file, imports);
    if (file.endsWith(".h")) includes.set(file, imports);
    const mayCallEngine = root === "engine" || file.startsWith("wasm/bindings/");
    if (!mayCallEngine && /["'`.]ef_\w*["'`($]/.test(text))
      fail(file, "calls the engine, which only wasm/bindings may");
  }
}
for (const file of includes.keys()) checkCycles(includes, file, []);

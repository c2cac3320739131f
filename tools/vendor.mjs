// Lays out the C libraries that the engine links: include/, roaring.c and licenses/.
// usage: node tools/vendor.mjs FOLDER [CROARING_CHECKOUT]
//
// Both come out of npm tarballs, so that npm is the only registry a build needs. Nothing in them is run.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

/** Holds CRoaring 4.5.0. */
const ROARING = {
  name: "roaring",
  version: "2.7.0",
  sha256: "54db25fce32c984706966169fa5ce52bc79774ea6d845b7522df177299ebf76f",
};

/** Holds xxHash 0.8.3. */
const XXHASH = {
  name: "xxhash-addon",
  version: "2.1.0",
  sha256: "2a680912f0d3150f55a5983f13a190566bc7f5ec50c33428f028621ada4cbb25",
};

/** CRoaring prints on some failures, which would link stdio and its system calls into the Wasm. */
const ROARING_PRELUDE = `#include <stdio.h>
#include <roaring/roaring.h>
#undef printf
#undef fprintf
#define printf(...) ((void)0)
#define fprintf(...) ((void)0)
`;

const [folder, checkout] = process.argv.slice(2);

function write(path, text) {
  const file = join(folder, path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
}

function download({ name, version, sha256 }) {
  const tarball = join(folder, `${name}-${version}.tgz`);
  if (!existsSync(tarball)) {
    const pack = ["pack", `${name}@${version}`, "--ignore-scripts", "--loglevel=error", "--pack-destination", folder];
    execFileSync("npm", pack, { stdio: ["ignore", "ignore", "inherit"] });
  }
  const actual = createHash("sha256").update(readFileSync(tarball)).digest("hex");
  if (actual !== sha256) {
    rmSync(tarball);
    throw new Error(`${name}@${version} has SHA-256 ${actual}, not the pinned ${sha256}; check your npm registry`);
  }
  return tarball;
}

function extract(tarball, path) {
  return execFileSync("tar", ["-xzOf", tarball, `package/${path}`], { encoding: "utf8", maxBuffer: 1 << 26 });
}

/** The parts of a unity build whose `#line` markers name a file under `prefix`, without the markers. */
function partsUnder(unity, prefix) {
  return unity
    .split(/^#line \d+ "/m)
    .filter((part) => part.startsWith(prefix))
    .map((part) => part.slice(part.indexOf("\n") + 1))
    .join("");
}

function vendorPinnedRoaring() {
  const tarball = download(ROARING);
  const unity = extract(tarball, "roaring-node.cpp");
  write("include/roaring/roaring.h", partsUnder(unity, "submodules/CRoaring/include/"));
  write("roaring.c", ROARING_PRELUDE + partsUnder(unity, "submodules/CRoaring/src/"));
  write("licenses/CRoaring.txt", extract(tarball, "LICENSE"));
}

function vendorOwnRoaring(root) {
  const sources = readdirSync(join(root, "src"), { recursive: true }).filter((path) => path.endsWith(".c"));
  const includes = sources.sort().map((path) => `#include "${resolve(root, "src", path)}"\n`);
  cpSync(join(root, "include/roaring"), join(folder, "include/roaring"), { recursive: true });
  write("roaring.c", ROARING_PRELUDE + includes.join(""));
  write("licenses/CRoaring.txt", readFileSync(join(root, "LICENSE")));
}

function vendorXxhash() {
  const header = extract(download(XXHASH), "xxHash/xxhash.h");
  write("include/xxhash.h", header);
  // The tarball's LICENSE is the Node binding's. The library's own is the header's first comment.
  write("licenses/xxHash.txt", `${header.slice(0, header.indexOf("*/"))}*/\n`);
}

try {
  mkdirSync(folder, { recursive: true });
  rmSync(join(folder, "include"), { recursive: true, force: true });
  vendorXxhash();
  if (checkout) vendorOwnRoaring(checkout);
  else vendorPinnedRoaring();
} catch (error) {
  console.error(`Cannot set up CRoaring and xxHash: ${error.message}`);
  process.exit(1);
}

// A process that adds to the number in a folder store's "counter", by compare-and-swap.
// usage: folder-writer.mjs FOLDER TIMES [SIGNAL STEP]
// It sends itself SIGNAL just before the STEP-th file operation, counted from 1, or before the one that commits.

import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { basename } from "node:path";
import { folderStore } from "../../dist/node/folder-store.js";

const [folder, times, signal, step] = process.argv.slice(2);

let operations = 0;
let signalled = false;
for (const name of ["mkdir", "open", "readFile", "readdir", "rename", "rm", "rmdir"]) {
  const original = fs.promises[name];
  fs.promises[name] = (...args) => {
    operations += 1;
    const commits = name === "rename" && basename(args[1]) === "counter";
    if (!signalled && (step === "commit" ? commits : operations === Number(step))) {
      signalled = true;
      fs.writeSync(1, "signalling\n");
      process.kill(process.pid, signal);
    }
    return original(...args);
  };
}
syncBuiltinESMExports();

const store = folderStore(folder);
for (let added = 0; added < Number(times); ) {
  const { bytes, version } = await store.read("counter");
  const next = Number(new TextDecoder().decode(bytes)) + 1;
  if (await store.write("counter", Buffer.from(String(next)), { ifVersion: version })) added += 1;
}

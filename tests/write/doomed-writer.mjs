// Appends numbered batches to a folder and compacts it, without end. It prints each number once it is committed.
import { append, compact } from "edgefunnel/write";
import { events } from "./support.mjs";

const [folder, first] = process.argv.slice(2);
for (let batch = Number(first); ; batch++) {
  await append([events(`batch${batch}-`, 10)], folder, { batchId: String(batch) });
  console.log(batch);
  await compact(folder, batch % 3 === 0 ? { shards: 1 + (batch % 2) } : {});
}

import { memoryStore, open } from "edgefunnel";
import { build } from "edgefunnel/write";

export function csvFile(csv) {
  return new File([csv], "events.csv");
}

/** Builds CSV text into a new store in memory. `options` are those of `build`. */
export async function buildStore(csv, options = {}) {
  const store = memoryStore();
  await build([csvFile(csv)], store, options);
  return store;
}

/** The caller closes the dataset. */
export async function openCsv(csv, options = {}) {
  return open(await buildStore(csv, options));
}

/** Resolves to what `use` gives for the dataset, which is closed afterwards. */
export async function withDataset(csv, options, use) {
  const dataset = await openCsv(csv, options);
  try {
    return await use(dataset);
  } finally {
    await dataset.close();
  }
}

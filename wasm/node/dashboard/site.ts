import { readdir, readFile } from "node:fs/promises";

export const PAGE = "index.html";

const SITE_FOLDER = new URL("../../site/", import.meta.url);
const DATASET_TAG = '<meta name="edgefunnel-dataset" content="';

/** The dashboard's files by name. The page opens `datasetUrl`, which may be relative to it. */
export async function siteFiles(datasetUrl = ""): Promise<Map<string, Buffer>> {
  const files = new Map<string, Buffer>();
  for (const name of await readdir(SITE_FOLDER)) files.set(name, await readFile(new URL(name, SITE_FOLDER)));
  const page = String(files.get(PAGE)).replace(DATASET_TAG, (tag) => tag + attributeText(datasetUrl));
  return files.set(PAGE, Buffer.from(page));
}

function attributeText(text: string): string {
  return text.replace(/[&"<>]/g, (character) => `&#${character.charCodeAt(0)};`);
}

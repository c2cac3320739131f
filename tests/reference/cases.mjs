import { readdirSync, readFileSync } from "node:fs";

const folder = new URL("../fixtures/cases/", import.meta.url);

/**
 * Every `{ name, csv, sql, rows }` of the JSON files in fixtures/cases. A case with `error` in place of `rows` must
 * fail with a message that holds that text.
 */
export const cases = readdirSync(folder)
  .filter((file) => file.endsWith(".json"))
  .flatMap((file) => JSON.parse(readFileSync(new URL(file, folder), "utf8")));

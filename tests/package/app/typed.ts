import { open, type QueryResult } from "edgefunnel";
import { type BuildResult, build } from "edgefunnel/write";

export const built: BuildResult = await build(["events.csv"], "data", { index: ["city"] });
const dataset = await open("data");
export const result: QueryResult = await dataset.query("SELECT 1");

// @ts-expect-error This passes unnoticed if the declarations were not found.
await dataset.query(1);

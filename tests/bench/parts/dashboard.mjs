import { runScript } from "../support/child.mjs";
import { shop } from "../support/shapes.mjs";

export async function run({ workspace, runs }) {
  runScript("dashboard", await workspace.dataset(shop), Math.max(runs, 2));
}

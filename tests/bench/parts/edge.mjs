import { runScript } from "../support/child.mjs";
import { shop } from "../support/shapes.mjs";

export async function run({ workspace }) {
  runScript("edge", await workspace.dataset(shop));
}

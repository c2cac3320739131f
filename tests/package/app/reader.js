import { open } from "edgefunnel";
import { SQL } from "./events.js";

export async function ask(location) {
  const dataset = await open(location);
  return (await dataset.query(SQL)).rows;
}

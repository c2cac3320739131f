// With `node --import`, appends the URL of each module that is loaded to the file that TRACE names.
import { appendFileSync } from "node:fs";
import { register } from "node:module";
import { isMainThread } from "node:worker_threads";

if (isMainThread) register(import.meta.url);

export function load(url, context, next) {
  appendFileSync(process.env.TRACE, `${url}\n`);
  return next(url, context);
}

// A cold start and a peak of memory can be measured only in a process of their own.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { median } from "./timing.mjs";

/** Runs a script of children/, which calls `serveParent`. */
export async function inChild(name, request, node = process.execPath) {
  const script = fileURLToPath(new URL(`../children/${name}.mjs`, import.meta.url));
  const { stdout } = await promisify(execFile)(node, [script, JSON.stringify(request)]);
  return JSON.parse(stdout.trimEnd().split("\n").at(-1));
}

/** Replies with what `work` gives for the request. */
export async function serveParent(work) {
  console.log(JSON.stringify(await work(JSON.parse(process.argv[2]))));
}

/** What this process has used so far, on all its threads. */
export function usage() {
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  return { peakBytes: maxRSS * 1024, cpuMs: (userCPUTime + systemCPUTime) / 1000 };
}

export function medianOf(replies, field) {
  return median(replies.map((reply) => reply[field]));
}

// Flags that several commands share, and the SQL and JSON that come in an argument, a file or standard input.

import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { CohortExpression } from "../analysis/cohort-expression.js";
import { EdgefunnelError, type ErrorCode } from "../base/errors.js";
import { parseInstant } from "../base/time-text.js";
import type { Parameter } from "../bindings/tagged.js";
import type { Dataset, QueryOptions } from "../dataset.js";
import { fileError, unlessMissing } from "../node/file-errors.js";

export const DATASET_HELP = "a folder, an http(s):// URL, or s3://bucket/prefix";

export interface MemoryFlags {
  memory?: number;
  queryMemory?: number;
  threads?: number;
}

export interface CohortFlags {
  cohort?: string;
  notCohort?: string;
}

export interface SqlFlags extends MemoryFlags, CohortFlags {
  param?: string[];
  params?: string;
  now?: Date;
}

const MIB = 1024 ** 2;

/** A parser for a flag's value. */
export function wholeNumber(least: number, most: number): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

/** A parser for a flag that takes a list, and may be repeated. */
export function commaList(value: string, earlier: string[] = []): string[] {
  const items = value.split(",").map((item) => item.trim());
  if (items.includes("")) throw new InvalidArgumentError("Give a list with commas between its items, and none empty.");
  return [...earlier, ...items];
}

export function addMemoryFlags(command: Command): Command {
  return command
    .option("--memory <MiB>", "the most memory for the engine (default: 2048)", wholeNumber(16, 2048))
    .option("--query-memory <MiB>", "the most for groups and results (default: a quarter)", wholeNumber(1, 2048))
    .option(
      "--threads <count>",
      "the most threads for a large query (default: one for each core, up to 8)",
      wholeNumber(1, 1024),
    );
}

/** Adds a command whose first arguments are DATASET and SQL. */
export function sqlCommand(program: Command, name: string, description: string, sqlHelp = "the query"): Command {
  const command = program
    .command(name)
    .description(description)
    .argument("<dataset>", DATASET_HELP)
    .argument("<sql>", `${sqlHelp}, or "-" to read it from standard input`);
  command.option("--now <time>", "what now() and today() go by, such as 2026-01-31T08:00:00Z", instant);
  return addMemoryFlags(addCohortFlags(addParamFlags(command)));
}

function instant(text: string): Date {
  const nanos = parseInstant(text);
  if (nanos === undefined) throw new InvalidArgumentError("It must be a time such as 2026-01-31T08:00:00Z.");
  return new Date(Number(nanos / 1_000_000n));
}

export function addParamFlags(command: Command): Command {
  const collect = (value: string, earlier: string[] = []) => [...earlier, value];
  const params = new Option("--params <json>", 'the values of all the "?" as a JSON array, such as \'["DE", 20]\'');
  return command
    .option("--param <text>", 'the text for the next "?"; may be repeated', collect)
    .addOption(params.conflicts("param"));
}

export function addCohortFlags(command: Command): Command {
  return command
    .option("--cohort <cohort>", 'only the users in this: a saved one\'s name, or JSON such as \'{"did": "buy"}\'')
    .addOption(new Option("--not-cohort <cohort>", "only the users outside it").conflicts("cohort"));
}

export async function cohortOf({ cohort, notCohort }: CohortFlags): Promise<CohortExpression | undefined> {
  if (notCohort !== undefined) return { not: await readCohort(notCohort, "--not-cohort") };
  return cohort === undefined ? undefined : readCohort(cohort, "--cohort");
}

/** A name may start with a brace, so it takes a quote after that to be JSON. */
export async function readCohort(text: string, flag: string): Promise<CohortExpression> {
  return /^\s*\{\s*"/.test(text) ? ((await parseJson(text, flag, "usage")) as CohortExpression) : text;
}

export async function readSql(argument: string): Promise<string> {
  return argument === "-" ? readText("-", "The SQL on standard input") : argument;
}

export async function sqlOptionsOf(flags: SqlFlags): Promise<Pick<QueryOptions, "params" | "cohort" | "now">> {
  return { params: await paramsOf(flags), cohort: await cohortOf(flags), now: flags.now };
}

export async function paramsOf({ param, params }: SqlFlags): Promise<Parameter[] | undefined> {
  if (params === undefined) return param;
  const values = await parseJson(params, "--params", "usage");
  if (Array.isArray(values)) return values;
  throw new EdgefunnelError("usage", '--params must be an array, with a value for each "?"');
}

/** Imports the query code on demand, so that the commands that write start without it. */
export async function openWith(location: string, { memory, queryMemory, threads }: MemoryFlags = {}): Promise<Dataset> {
  const { open } = await import("../node/index.js");
  return open(location, { memoryBytes: memory && memory * MIB, queryBytes: queryMemory && queryMemory * MIB, threads });
}

/** `name` starts the messages. The path "-" is standard input. */
export async function readBytes(path: string, name: string): Promise<Uint8Array> {
  const bytes = await unlessMissing(path === "-" ? buffer(process.stdin) : readFile(path)).catch((error) => {
    throw fileError("read", path, error);
  });
  if (bytes === null) throw new EdgefunnelError("not_found", `${name} does not exist`);
  return bytes;
}

/** "-" is standard input. */
export async function readText(path: string, name: string): Promise<string> {
  const bytes = await readBytes(path, name);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new EdgefunnelError("input", `${name} is not UTF-8. Save it as UTF-8`, { cause });
  }
}

/** An integer past 2^53 becomes a bigint. */
export async function parseJson(json: string, name: string, code: ErrorCode): Promise<unknown> {
  const { isInteger, parse } = await import("lossless-json");
  const toNumber = (digits: string) => {
    return isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits);
  };
  try {
    return parse(json, null, toNumber);
  } catch (cause) {
    const problem = (cause as Error).message.replace(/at position (\d+)$/, (_, at) => lineAndColumn(json, Number(at)));
    const rules = "JSON takes double quotes, and no comments or trailing commas";
    throw new EdgefunnelError(code, `${name} is not JSON: ${problem}. ${rules}`, { cause });
  }
}

function lineAndColumn(text: string, offset: number): string {
  const lines = text.slice(0, offset).split("\n");
  return `(line ${lines.length}, column ${(lines.at(-1) as string).length + 1})`;
}

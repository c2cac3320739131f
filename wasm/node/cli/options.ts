// Flags that several commands share.

import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError, Option } from "commander";
import { isInteger, parse } from "lossless-json";
import type { Dataset } from "../../dataset.js";
import type { Parameter } from "../../engine/tagged.js";
import { EdgefunnelError } from "../../errors.js";
import { open } from "../index.js";

export const DATASET_HELP = "a folder, an http(s):// URL, or s3://bucket/prefix";

export interface MemoryFlags {
  memory?: number;
  queryMemory?: number;
}

export interface SqlFlags extends MemoryFlags {
  param?: string[];
  params?: Parameter[];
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
    .option("--query-memory <MiB>", "the most for groups and results (default: a quarter)", wholeNumber(1, 2048));
}

/** Adds a command whose first arguments are DATASET and SQL. */
export function sqlCommand(program: Command, name: string, description: string): Command {
  const collect = (value: string, earlier: string[] = []) => [...earlier, value];
  const params = new Option("--params <json>", 'the values of all the "?" as a JSON array, such as \'["DE", 20]\'');
  const command = program
    .command(name)
    .description(description)
    .argument("<dataset>", DATASET_HELP)
    .argument("<sql>", 'the query, or "-" to read it from standard input')
    .option("--param <text>", 'the text for the next "?"; may be repeated', collect)
    .addOption(params.argParser(parseParameters).conflicts("param"));
  return addMemoryFlags(command);
}

export async function readSql(argument: string): Promise<string> {
  if (argument !== "-") return argument;
  const bytes = await buffer(process.stdin);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new EdgefunnelError("input", "The SQL on standard input is not UTF-8. Save it as UTF-8", { cause });
  }
}

export function openWith(location: string, { memory, queryMemory }: MemoryFlags): Promise<Dataset> {
  return open(location, { memoryBytes: memory && memory * MIB, queryBytes: queryMemory && queryMemory * MIB });
}

function parseParameters(json: string): Parameter[] {
  let values: unknown;
  try {
    values = parse(json, null, (digits) => (isInteger(digits) ? BigInt(digits) : Number(digits)));
  } catch (error) {
    throw new InvalidArgumentError(`It is not JSON: ${(error as Error).message}.`);
  }
  if (!Array.isArray(values)) throw new InvalidArgumentError('Give an array, with a value for each "?".');
  return values;
}

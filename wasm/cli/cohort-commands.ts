import { type Command, Option } from "commander";
import type { CohortExpression } from "../analysis/cohort-expression.js";
import type { SavedCohort } from "../analysis/cohorts.js";
import { csvLine, toCsv } from "../base/csv.js";
import { EdgefunnelError } from "../base/errors.js";
import { quote } from "../base/quote.js";
import { BITMAP_FORMATS, type BitmapFormat } from "../bindings/users.js";
import type { ReadIdsOptions } from "../input/read-ids.js";
import { locate } from "../node/locate.js";
import { writeWarnings } from "../store/probe.js";
import { DATASET_HELP, openWith, readBytes, readCohort } from "./options.js";
import { addFormatFlags, type FormatFlags, printJson, progressInto, RAW_HELP } from "./results.js";
import {
  addSelectionFlags,
  funnelCommand,
  openFunnel,
  type SelectionFlags,
  type SpecFlags,
  selectionOf,
} from "./spec-flags.js";
import { counted, print, say, tableLines, warn, withProgressBar } from "./terminal.js";

interface CombineFlags {
  and?: string[];
  or?: string[];
  not?: string[];
  overwrite?: boolean;
}

const NAME_HELP = "the cohort's name";
const OVERWRITE_HELP = "replace a cohort of the same name";

export function addCommands(program: Command): void {
  const cohort = program.command("cohort").description("save, combine, import, export, list and delete sets of users");
  const command = (name: string, description: string) => {
    return cohort.command(name).description(description).argument("<dataset>", DATASET_HELP);
  };

  addSelectionFlags(funnelCommand(cohort, "save", "save the users behind one of a funnel's numbers"))
    .argument("<name>", NAME_HELP)
    .option("--overwrite", OVERWRITE_HELP)
    .action(save);

  command("combine", "save the users who meet all of the flags given")
    .argument("<name>", NAME_HELP)
    .option("--and <cohorts...>", "in every one of these: names, or JSON as for --cohort")
    .option("--or <cohorts...>", "in at least one of these")
    .option("--not <cohorts...>", "in none of these")
    .option("--overwrite", OVERWRITE_HELP)
    .action(combine);

  command("import", "save the users whose ids are in files")
    .argument("<name>", NAME_HELP)
    .argument("<files...>", 'lists with an id on each line, or tables in any input format; "-" is standard input')
    .option("--key <column>", "the column that has the ids, in a table of several")
    .option("--encoding <name>", "the text encoding (default: utf-8)")
    .option("--delimiter <text>", 'the CSV separator, or "tab"')
    .addOption(
      new Option("--bitmap <format>", "the file is a bitmap: its bytes, base64 or hexadecimal")
        .choices(BITMAP_FORMATS)
        .conflicts(["key", "encoding", "delimiter"]),
    )
    .option("--overwrite", OVERWRITE_HELP)
    .action(importIds);

  command("export", "write a cohort's users as a bitmap")
    .argument("<name>", NAME_HELP)
    .addOption(new Option("--format <format>", "whose bitmap").choices(BITMAP_FORMATS).makeOptionMandatory())
    .option("--base64", "write it as a line of text")
    .action(exportBitmap);

  addFormatFlags(command("list", "list the saved cohorts")).action(list);

  command("users", "write a cohort's users as CSV")
    .argument("<name>", NAME_HELP)
    .option("--raw", RAW_HELP)
    .action(async (location: string, name: string, flags: { raw?: boolean }) => {
      const keys = await (await openWith(location)).cohortUsers(name);
      // A negative integer is not a formula, so it needs no apostrophe.
      await print(["user", ...keys].map((key) => (/^-\d+$/.test(key) ? `${key}\n` : csvLine([key], flags))));
    });

  command("delete", "delete a cohort")
    .argument("<name>", NAME_HELP)
    .action(async (location: string, name: string) => {
      await (await openWith(location)).deleteCohort(name);
      warn((await writeWarnings(await locate(location))).warnings ?? []);
      say(`Deleted the cohort ${quote(name)}.`);
    });
}

async function save(
  location: string,
  name: string,
  flags: SpecFlags & SelectionFlags & { overwrite?: boolean },
): Promise<void> {
  const { dataset, spec } = await openFunnel(location, flags);
  const selection = await selectionOf(dataset, spec, flags);
  const saved = await withProgressBar((show) => {
    const options = { overwrite: flags.overwrite, onProgress: progressInto(show, "shard") };
    return dataset.saveCohort(name, spec, selection, options);
  });
  reportSaved(saved);
}

async function combine(location: string, name: string, { and = [], or, not, overwrite }: CombineFlags): Promise<void> {
  const readAll = (texts: string[], flag: string) => Promise.all(texts.map((text) => readCohort(text, flag)));
  const parts: CohortExpression[] = await readAll(and, "--and");
  if (or) parts.push({ or: await readAll(or, "--or") });
  if (not) parts.push({ not: { or: await readAll(not, "--not") } });
  if (parts.length === 0) throw new EdgefunnelError("usage", "Name the cohorts to combine with --and, --or or --not");
  reportSaved(await (await openWith(location)).combineCohorts(name, { and: parts }, { overwrite }));
}

async function importIds(
  location: string,
  name: string,
  files: string[],
  { overwrite, bitmap: format, ...reading }: ReadIdsOptions & { overwrite?: boolean; bitmap?: BitmapFormat },
): Promise<void> {
  const [file = "-", ...others] = files;
  if (format && others.length > 0) throw new EdgefunnelError("usage", "--bitmap takes one file");
  const dataset = await openWith(location);
  const { readIds } = await import("../node/write.js");
  const ids = format ? { bitmap: await readBytes(file, file), format } : await readIds(files, reading);
  const saved = await dataset.importCohort(name, ids, { overwrite });
  reportSaved(saved);
  if (saved.unknownUsers === 0) return;
  warn([
    `The dataset has no events of ${counted(saved.unknownUsers, "user")} in it. They count once their events arrive.`,
  ]);
}

async function exportBitmap(
  location: string,
  name: string,
  { format, base64 }: { format: BitmapFormat; base64?: boolean },
): Promise<void> {
  if (!base64 && process.stdout.isTTY) {
    throw new EdgefunnelError("usage", "A bitmap is not text. Send it to a file with >, or add --base64");
  }
  const bytes = await (await openWith(location)).exportCohort(name, { format });
  process.stdout.write(base64 ? `${Buffer.from(bytes).toString("base64")}\n` : bytes);
}

async function list(location: string, { format, raw }: FormatFlags): Promise<void> {
  const { cohorts } = await (await openWith(location)).info();
  if (format === "json") return printJson(cohorts);
  const columns = ["cohort", "users"];
  const rows = cohorts.map(({ name, users }) => [name, users]);
  await print(format === "csv" ? [toCsv({ columns, rows }, { raw })] : await tableLines(columns, rows));
}

export function reportSaved({ name, users, warnings = [] }: SavedCohort): void {
  warn(warnings);
  say(`Saved ${counted(users, "user")} as the cohort ${quote(name)}.`);
}

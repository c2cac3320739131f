// The commands that take events, links and profiles in.

import { type Command, InvalidArgumentError, Option } from "commander";
import { ESCAPES, MISFITS, QUOTES, REMEMBERED } from "../base/reading.js";
import { VENDORS } from "../base/schema.js";
import { UNITS } from "../base/time-units.js";
import type {
  AppendOptions,
  AppendResult,
  BuildOptions,
  BuildResult,
  SetProfilesOptions,
  StitchOptions,
} from "../write/index.js";
import { columnTable, warnIfOutgrown } from "./info-command.js";
import { commaList } from "./options.js";
import { counted, formatBytes, say, warn } from "./terminal.js";
import { rangeFlag } from "./time-flags.js";
import {
  packThreadsOption,
  partitionOption,
  type ReportFlags,
  report,
  runWrite,
  TARGET_HELP,
  writeCommand,
} from "./writing.js";

type BuildFlags = BuildOptions & ReportFlags & { out: string };
type AppendFlags = AppendOptions & ReportFlags & { to: string };

const FILES_HELP =
  'CSV, NDJSON, Parquet or Arrow files, compressed or not; folders, s3:// prefixes or URLs; or "-" for standard input';

const ANONYMOUS_HELP = "the column of anonymous ids, to stitch to the user ids that they occur with";
const LINKS_HELP = "a file of links between ids, with the columns from, to and optionally time; may be repeated";

export function addCommands(program: Command): void {
  const build = writeCommand(program, "build", "pack event files into a new dataset")
    .argument("<files...>", FILES_HELP)
    .requiredOption("--out <dataset>", TARGET_HELP)
    .option("--overwrite", "replace a dataset that is already there")
    .addOption(packThreadsOption());
  addInputFlags(addLayoutFlags(build, "Layout:")).action(runBuild);

  const append = writeCommand(program, "append", "add event files to a dataset")
    .argument("[files...]", `${FILES_HELP}; none if only links or settings are given`)
    .requiredOption("--to <dataset>", TARGET_HELP)
    .option("--batch-id <id>", "a name for this batch, so that a retry counts once")
    .option(
      "--replace <start..end>",
      "remove the stored events of this time, without its end, in the same commit",
      rangeFlag,
    )
    .option("--strict-batch", "fail if the dataset has a batch of that name with other content")
    .option("--create", "create the dataset if there is none")
    .option("--retake", "read all the files of a folder or prefix, and not only the new ones")
    .addOption(
      new Option(
        "--remembered <action>",
        "what to do with the flags that the dataset remembers (default: use)",
      ).choices(REMEMBERED),
    );
  addInputFlags(addLayoutFlags(append, "Layout, if --create makes the dataset:")).action(runAppend);

  const profiles = writeCommand(
    program,
    "profiles",
    "set the properties of persons, which queries read as profile.NAME",
  )
    .argument("<dataset>", TARGET_HELP)
    .argument("<files...>", FILES_HELP)
    .requiredOption("--key <column>", "the column that has any id of each row's person")
    .addOption(typeOption())
    .option("--select <columns>", "keep only these", commaList)
    .option("--null <texts>", "read these as NULL, which leaves the earlier value", commaList);
  addFileFlags(profiles.optionsGroup("Files:").addOption(jsonColumnsOption())).action(runProfiles);

  writeCommand(program, "stitch", "convert a dataset, so that it counts persons and not ids")
    .argument("<dataset>", TARGET_HELP)
    .addOption(new Option("--from <product>", "the product whose export it holds").choices(VENDORS))
    .option("--user <columns>", "the column of user ids (default: the product's, or the user column)")
    .option("--anonymous <column>", ANONYMOUS_HELP)
    .option("--links <file>", LINKS_HELP, addFile)
    .option("--null <texts>", "read these ids as no id", commaList)
    .option("--skip-bad-rows", "remove the rows that have no id")
    .action(runStitch);
}

export function addLayoutFlags(command: Command, heading: string, shards = "by rows, size and users"): Command {
  return command
    .optionsGroup(heading)
    .option("--shards <n>", `how many shards the users are split into (default: ${shards})`, Number)
    .addOption(partitionOption("the time that one segment covers (default: month)"))
    .option("--index <columns>", "the columns to make bitmap indexes of", commaList);
}

function addInputFlags(command: Command): Command {
  return addFileFlags(addEventFlags(command, "Files:", new Option("--links <file>", LINKS_HELP).argParser(addFile)));
}

/** The flags for events from any source. The last few stand under `heading`. */
export function addEventFlags(command: Command, heading: string, links?: Option): Command {
  command
    .optionsGroup("Columns:")
    .option("--user <columns>", "the user column; of several, the first that is not empty (default: by its name)")
    .option("--time <columns>", "the time column, or a date and a time-of-day column (default: by its name)")
    .option("--event <columns>", "the event column; of several, the first that is not empty (default: by its name)")
    .option(
      "--event-id <column>",
      "the column of event ids, to drop duplicates by (default: the dataset's or product's)",
    )
    .option("--no-event-id", "keep duplicates, though the dataset or the product has event ids")
    .addOption(typeOption())
    .option("--pin <column=type>", 'a type that the column keeps for good, or "none"; may be repeated', addType)
    .addOption(
      new Option("--misfits <action>", "what becomes of a value that does not fit a pin (default: reject)").choices(
        MISFITS,
      ),
    )
    .option("--select <columns>", "keep only these, besides user, time, event and event id", commaList)
    .option("--null <texts>", "read these as NULL, such as NA, outside the time and event", commaList)
    .optionsGroup("Persons:")
    .option("--anonymous <column>", ANONYMOUS_HELP);
  if (links) command.addOption(links);
  return command
    .option("--stitch", "make a dataset that can take links later (default: with --from, --anonymous or --links)")
    .option("--no-stitch", "count ids and not persons, though --from is given")
    .optionsGroup("Times:")
    .addOption(new Option("--time-unit <unit>", "the unit of numbers, or the precision kept of dates").choices(UNITS))
    .option("--time-zone <zone>", "the zone of times that name none, such as Europe/Berlin (default: UTC)")
    .option("--time-format <pattern>", 'a strptime pattern such as "%d/%m/%Y %H:%M", "excel" or "local"')
    .optionsGroup(heading)
    .addOption(new Option("--from <product>", "read this product's export").choices(VENDORS))
    .option("--expand <field>", "make a row of each item of this array")
    .addOption(jsonColumnsOption());
}

function addFileFlags(command: Command): Command {
  return command
    .option("--columns <names>", "the column names of CSV that has no header")
    .option("--delimiter <text>", 'the CSV separator, or "tab"')
    .addOption(new Option("--quote <quote>", "how CSV quotes its cells (default: detected)").choices(QUOTES))
    .addOption(
      new Option("--escapes <cells>", "the CSV cells with backslash escapes (default: detected)").choices(ESCAPES),
    )
    .option("--decimal <mark>", 'the decimal mark in CSV: "." or ","')
    .option("--encoding <name>", "such as windows-1252 or utf-16le (default: utf-8)")
    .option("--skip-bad-rows", "leave out and count the rows that cannot be read");
}

function jsonColumnsOption(): Option {
  return new Option("--json-columns <columns>", "make nested columns of the JSON objects in these").argParser(
    commaList,
  );
}

function typeOption(): Option {
  const description = "boolean, integer, float or text; may be repeated (default: by its values)";
  return new Option("--type <column=type>", description).argParser(addType);
}

function addType(value: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, column, type] = /^(.+)=(\w+)$/s.exec(value) ?? [];
  if (column === undefined || type === undefined) throw new InvalidArgumentError("Write it like price=float.");
  return { ...earlier, [column]: type };
}

function addFile(file: string, earlier: string[] = []): string[] {
  return [...earlier, file];
}

async function runBuild(files: string[], { out, format, ...flags }: BuildFlags): Promise<void> {
  const result = await runWrite(({ build }, options) => build(files, out, { ...flags, ...options }));
  await reportPacking({ format }, result);
}

async function runStitch(target: string, { format, ...flags }: StitchOptions & ReportFlags): Promise<void> {
  await reportPacking({ format }, await runWrite(({ stitch }, options) => stitch(target, { ...flags, ...options })));
}

async function reportPacking(flags: ReportFlags, result: BuildResult): Promise<void> {
  printNotices(result);
  const { rows, newUsers, bytes, segments, shards, stitching } = result;
  const size = `${formatBytes(bytes)} in ${counted(segments, "segment")} and ${counted(shards, "shard")}`;
  const packed = `Packed ${counted(rows, "row")} of ${counted(newUsers, stitching ? "person" : "user")}: ${size}.`;
  await report(flags, result, (await columnTable(result)).join(""), packed, ...describeStitching(result));
}

function describeStitching({ stitching }: BuildResult): string[] {
  if (!stitching) return [];
  const { links, passedOverLinks, movedRows } = stitching;
  const moved = movedRows > 0 ? ` Moved ${counted(movedRows, "stored row")}.` : "";
  return [`Made ${counted(links, "link")} between ids, and passed over ${counted(passedOverLinks, "link")}.${moved}`];
}

async function runAppend(files: string[], { to, format, ...flags }: AppendFlags): Promise<void> {
  const result = await runWrite(({ append }, options) => append(files, to, { ...flags, ...options }));
  if (result.contentDiffers) warn(result.notices);
  else printNotices(result);
  warnIfOutgrown(result, to);
  const { rows, newUsers, bytes, segments, repeated, removedRows } = result;
  const size = `${formatBytes(bytes)} in ${counted(segments, "segment")}`;
  const added = `Appended ${counted(rows, "row")} with ${counted(newUsers, "new user")}: ${size}.`;
  const removed = removedRows === undefined ? [] : [`Removed ${counted(removedRows, "row")} in the range.`];
  const known = result.contentDiffers ? "a batch with this id" : "this batch";
  if (repeated) await report({ format }, result, `The dataset already has ${known}, so nothing was appended.`);
  else await report({ format }, result, ...describeFiles(result), ...removed, added, ...describeStitching(result));
}

function describeFiles({ files }: AppendResult): string[] {
  if (!files) return [];
  return [`Found ${counted(files.read + files.passedOver, "file")}, and read ${counted(files.read, "file")}.`];
}

async function runProfiles(
  target: string,
  files: string[],
  { format, ...flags }: SetProfilesOptions & ReportFlags,
): Promise<void> {
  const result = await runWrite(({ setProfiles }, options) => setProfiles(files, target, { ...flags, ...options }));
  printNotices(result);
  const { rows, newKeys, columns } = result;
  const waiting = newKeys > 0 ? ` ${counted(newKeys, "new id")} will count once there are events.` : "";
  await report(
    { format },
    result,
    (await columnTable({ columns })).join(""),
    `Set ${counted(rows, "profile")}.${waiting}`,
  );
}

function printNotices({
  skippedRows,
  notices,
  roles,
}: Pick<BuildResult, "skippedRows" | "notices"> & Partial<BuildResult>): void {
  if (skippedRows > 0) warn([`Skipped ${counted(skippedRows, "bad row")}.`]);
  for (const notice of notices) say(`note: ${notice}`);
  if (roles?.event === null) say("note: The dataset has no event column. Funnels are faster with one: see --event.");
}

// The commands retention, paths and drivers. Each prints its report, or the users behind one of its numbers.

import { type Command, Option } from "commander";
import { type AnalysisSpec, checkAnalysis } from "../analyses.js";
import { MAX_BREAKDOWN_LIMIT } from "../analysis/breakdown.js";
import { OUTCOMES } from "../analysis/funnel/selection.js";
import { MAX_STEPS } from "../analysis/funnel/spec.js";
import { DIRECTIONS, MAX_DEPTH, MAX_LISTED } from "../analysis/paths/paths.js";
import { CLOCKS, ENTRIES, INTERVALS, MAX_PERIODS, MODES } from "../analysis/retention/retention.js";
import { EdgefunnelError } from "../base/errors.js";
import { Field } from "../base/field.js";
import { timeUnitOf } from "../base/time-units.js";
import type { Dataset } from "../dataset.js";
import { printAnalysis } from "./analysis-drawing.js";
import { reportSaved } from "./cohort-commands.js";
import {
  addCohortFlags,
  addMemoryFlags,
  cohortOf,
  commaList,
  DATASET_HELP,
  openWith,
  parseJson,
  wholeNumber,
} from "./options.js";
import { addFormatFlags, type FormatFlags, progressInto } from "./results.js";
import { funnelCommand, instant, openFunnel, readSpec, replacing, type SpecFlags } from "./spec-flags.js";
import { printParts, warn, withProgressBar } from "./terminal.js";

interface AnswerFlags extends FormatFlags {
  precomputed: boolean;
  /** A selection as JSON, or true for everyone. */
  users?: string | true;
  saveCohort?: string;
  overwrite?: boolean;
}

/** Most of the others are named as the spec's fields, and go into it as they are. */
type Flags = SpecFlags & AnswerFlags & Record<string, unknown>;

export function addCommands(program: Command): void {
  const retention = specCommand(program, "retention", "count who comes back, by the period in which they started")
    .option("--start <events...>", "the event by which users enter, or any of several")
    .option("--return <events...>", "the events that count as coming back (default: any)")
    .addOption(new Option("--interval <interval>", "the length of a period (default: week)").choices(INTERVALS))
    .option("--periods <n>", "how many periods to count (default: 8)", wholeNumber(1, MAX_PERIODS))
    .addOption(
      new Option("--entry <entry>", "a user's first start of all, or of each period (default: first)").choices(ENTRIES),
    )
    .addOption(
      new Option("--clock <clock>", "periods of the calendar, or from the entry's time (default: calendar)").choices(
        CLOCKS,
      ),
    )
    .addOption(new Option("--mode <mode>", "whether a later return counts too (default: on)").choices(MODES))
    .option("--by <columns>", "break it down by these, on the entry's row", commaList)
    .option(
      "--by-limit <n>",
      "the values that get their own bucket (default: 25)",
      wholeNumber(1, MAX_BREAKDOWN_LIMIT),
    );
  addAnswerFlags(retention, '{"start":"2026-01-05","period":1}').action(runRetention);

  const paths = specCommand(program, "paths", "count what users did after an event, or before it")
    .option("--anchor <events...>", "the event to start from, or any of several")
    .addOption(new Option("--step <events...>", "start from a step of this funnel instead").conflicts("anchor"))
    .option("--window <duration>", "that funnel's window (default: 7d)")
    .option("--at <n>", "that step's number (default: the last)", wholeNumber(1, MAX_STEPS))
    .addOption(new Option("--outcome <outcome>", "which of its users (default: converted)").choices(OUTCOMES))
    .addOption(new Option("--direction <direction>", "which way to go (default: after)").choices(DIRECTIONS))
    .option("--depth <n>", "how many rows to follow (default: 4)", wholeNumber(1, MAX_DEPTH))
    .option("--by <column>", "what names a row: a column or SQL (default: its event)")
    .option("--hide <names...>", "names to leave out")
    .option("--no-collapse", "keep a row that is named as the one before it")
    .option("--gap <duration>", "a longer time between two rows ends a path (default: 30m)")
    .option("--limit <n>", "the names shown in each column (default: 5)", wholeNumber(1, MAX_LISTED))
    .option("--path-limit <n>", "the whole paths shown (default: 10)", wholeNumber(0, MAX_LISTED));
  addAnswerFlags(paths, '{"path":["search","view"]}').action(runPaths);

  const drivers = funnelCommand(program, "drivers", "find what goes with getting from a funnel's step to the next")
    .option("--at <n>", "the step's number (default: 1)", wholeNumber(1, MAX_STEPS))
    .option("--lookback <duration>", "how long before that step an event counts (default: the window)")
    .option("--columns <columns>", "test the values of these on that step's row too", commaList);
  addAnswerFlags(drivers, '{"driver":{"event":"search"},"outcome":"dropped"}').action(runDrivers);
}

function specCommand(program: Command, name: string, description: string): Command {
  const command = program
    .command(name)
    .description(description)
    .argument("<dataset>", DATASET_HELP)
    .option("--spec <file>", 'a spec as JSON, or "-" for standard input; other flags replace its fields')
    .option("--where <sql>", "look only at the rows that pass this")
    .option("--from <time>", "count those who enter at or after this, such as 2026-01-01 or -30d", instant)
    .option("--to <time>", "count those who enter before this", instant)
    .option("--as-of <time>", "ignore the rows after this (default: the newest time)", instant)
    .option("--zone <zone>", "the zone of dates and periods, such as Europe/Berlin (default: UTC)");
  return addMemoryFlags(addCohortFlags(command));
}

function addAnswerFlags(command: Command, example: string): Command {
  return addFormatFlags(command)
    .option("--readable", "in CSV and lists of users, give ISO times, intervals, and columns by name")
    .option("--no-precomputed", "read the segments even where a state is stored")
    .option("--users [selection]", `list the users behind a number as CSV instead, such as '${example}' (default: all)`)
    .option("--save-cohort <name>", "save those users as a cohort instead")
    .option("--overwrite", "replace a cohort of the same name");
}

async function runRetention(location: string, flags: Flags): Promise<void> {
  const base = await baseSpec(flags, flags.start, "--start");
  const by = flags.by as unknown as string[] | undefined;
  const given =
    typeof base.breakdown === "string" ? { column: base.breakdown } : (base.breakdown as object | undefined);
  const breakdown = replacing(by ? undefined : given, { column: by?.length === 1 ? by[0] : by, limit: flags.byLimit });
  const own = pick(flags, ["interval", "periods", "entry", "clock", "mode", "where"]);
  const steps = { start: stepOf(flags.start), return: stepOf(flags.return) };
  const spec = replacing(base, { analysis: "retention", ...steps, ...own, ...(await scopeOf(flags)), breakdown });
  await checkAnalysis(spec as AnalysisSpec);
  await respond(await openWith(location, flags), spec as AnalysisSpec, flags);
}

async function runPaths(location: string, flags: Flags): Promise<void> {
  const base = await baseSpec(flags, flags.anchor ?? flags.step, "--anchor or --step");
  const own = pick(flags, ["direction", "depth", "by", "hide", "gap", "limit", "pathLimit", "where"]);
  const collapse = flags.collapse ? undefined : false;
  const spec = replacing(base, { analysis: "paths", ...own, collapse, ...(await anchorOf(base.anchor, flags)) });
  await checkAnalysis(spec as AnalysisSpec);
  const dataset = await openWith(location, flags);
  await warnOfBareDurations(dataset, flags, ["gap", "window"]);
  await respond(dataset, spec as AnalysisSpec, flags);
}

/** With a funnel as the anchor, the range and the cohort are that funnel's. */
async function anchorOf(given: unknown, flags: Flags): Promise<object> {
  const scope = await scopeOf(flags);
  const base = (flags.anchor ? {} : Object(given)) as { funnel?: object; selection?: object };
  if (!flags.step && !base.funnel) {
    if ((flags.window ?? flags.at ?? flags.outcome) === undefined) return { anchor: stepOf(flags.anchor), ...scope };
    throw new EdgefunnelError("usage", "--window, --at and --outcome need a funnel: add --step");
  }
  const funnel = replacing(base.funnel, { steps: flags.step, window: flags.window, ...scope });
  const selection = replacing(base.selection ?? { step: flags.step?.length }, {
    step: flags.at,
    outcome: flags.outcome,
  });
  return { anchor: { funnel, selection } };
}

async function runDrivers(location: string, flags: Flags): Promise<void> {
  const { dataset, spec } = await openFunnel(location, flags);
  await warnOfBareDurations(dataset, flags, ["lookback"]);
  const question = { step: flags.at, ...pick(flags, ["lookback", "columns"]) };
  await respond(dataset, { analysis: "drivers", spec, ...question } as AnalysisSpec, flags);
}

/** The spec in the file, which must be given unless `required` is. */
async function baseSpec(flags: Flags, required: unknown, flag: string): Promise<Record<string, unknown>> {
  if (flags.spec === undefined && required === undefined) {
    throw new EdgefunnelError("usage", `Give an event with ${flag}, or a spec with --spec`);
  }
  const spec = Field.spec(flags.spec === undefined ? {} : await readSpec(flags.spec));
  return spec.isRecord ? (spec.value as Record<string, unknown>) : spec.refuse("an object");
}

async function scopeOf(flags: Flags): Promise<object> {
  return { ...pick(flags, ["from", "to", "asOf"]), timeZone: flags.zone, cohort: await cohortOf(flags) };
}

function pick(flags: Flags, names: string[]): object {
  return Object.fromEntries(names.map((name) => [name, flags[name]]));
}

function stepOf(events: unknown): object | undefined {
  return events === undefined ? undefined : { event: events };
}

/** A bare number is in the time column's unit, but the user may have meant seconds or minutes. */
async function warnOfBareDurations(dataset: Dataset, flags: Flags, names: string[]): Promise<void> {
  for (const name of names.filter((own) => /^\d+$/.test(String(flags[own])))) {
    const [value, unit] = [flags[name], timeUnitOf(await dataset.info())];
    warn([`--${name} ${value} means ${value} ${unit}, the time column's unit. For another, write it like 30m or 7d.`]);
  }
}

async function respond(dataset: Dataset, spec: AnalysisSpec, flags: AnswerFlags): Promise<void> {
  const { users, saveCohort, overwrite, precomputed, raw, readable } = flags;
  if (users === undefined && saveCohort === undefined) {
    const report = await withProgressBar((show) => {
      return dataset.analyze(spec, { precomputed, onProgress: progressInto(show, "shard") });
    });
    return printAnalysis(spec, report, flags);
  }
  const selection = (typeof users === "string" ? await parseJson(users, "--users", "usage") : {}) as never;
  if (saveCohort !== undefined)
    return reportSaved(await dataset.saveCohort(saveCohort, spec, selection, { overwrite }));
  const format = flags.format === "json" ? "ndjson" : "csv";
  await printParts(dataset.exportUsers(spec, selection, { format, raw, readable }), true);
}

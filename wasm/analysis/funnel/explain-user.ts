// One user's timeline, with their chain marked and the reason that it stopped.

import { Field } from "../../base/field.js";
import { sqlName } from "../../base/quote.js";
import type { Scalar } from "../../base/schema.js";
import { EARLIEST_TIME } from "../../bindings/links.js";
import { answer } from "../../query/answer.js";
import { CohortFilter } from "../../query/cohorts/filter.js";
import type { Connection } from "../../query/connection.js";
import { type Execution, execute, withReader } from "../../query/execution.js";
import { findLinks, findPersons } from "../../query/persons.js";
import { readProfile } from "../../query/profile.js";
import type { RunOptions, RunReport } from "../../query/results.js";
import { newCosts } from "../../store/io.js";
import { type EngineSpec, tableSource } from "../analysis.js";
import { planCohort } from "../cohort-expression.js";
import { type Attempt, lastOf } from "./attempts.js";
import { encodeFunnel, type Part } from "./encoding.js";
import { reasonOf } from "./reason.js";
import { type CheckedSelection, checkSelection, partOf } from "./selection.js";
import type { CheckedSpec } from "./spec.js";
import { type Row, type Story, storyOf } from "./story.js";
import type { ExplainOptions, Reason, UserExplanation } from "./types.js";

/** Whose rows to read, and in which of a report's funnels. */
interface Question {
  spec: CheckedSpec;
  part?: Part;
  users: EngineSpec["users"];
}

const OUTSIDE_COHORT: Reason = {
  code: "outside_cohort",
  message: "the funnel's cohort leaves the user out",
  row: null,
};

/** `user` is any id of the person. */
export async function explainUser(
  connection: Connection,
  spec: CheckedSpec,
  user: Scalar,
  options: ExplainOptions,
): Promise<UserExplanation> {
  const { snapshot } = connection.catalog;
  const id = keyText(Field.option("user", user));
  // A link may come from a hidden row, so under a filter none is followed or shown.
  if (!snapshot.layout.identity || connection.catalog.rowFilter) return explainKey(connection, spec, id, options);

  const costs = newCosts();
  const io = { signal: options.signal, costs };
  const [key] = (await withReader(connection, io, (reader) => findPersons(reader, snapshot, [id]))) as [string];
  const { stats, ...explanation } = await explainKey(connection, spec, key, options);
  const { timeline, filteredOut = [] } = explanation;
  const ownRows = [...timeline, ...filteredOut].filter(({ user }) => user === undefined || String(user) === key);
  const ids = [...new Set([id, ...ownRows.map((row) => row.id as string)])];
  const found = await withReader(connection, io, (reader) => findLinks(reader, snapshot, ids));
  const links = found
    .toSorted((a, b) => Number(BigInt(a.time) - BigInt(b.time)) || (a.from < b.from ? -1 : 1))
    .map(({ from, to, time }) => ({ from, to, time: time === EARLIEST_TIME ? null : time }));
  const read = { bytesRead: stats.bytesRead + costs.bytesRead, requests: stats.requests + costs.requests };
  return { person: { key, links }, ...explanation, stats: { ...stats, ...read } };
}

async function explainKey(
  connection: Connection,
  spec: CheckedSpec,
  key: string,
  options: ExplainOptions,
): Promise<UserExplanation> {
  const run = { signal: options.signal, onProgress: options.onProgress };
  const selection = Field.option("selection", options.selection).optional && checkSelection(spec, options.selection);
  const own: Question = { spec, part: selection && partOf(spec, selection), users: { key } };
  const isCounted = await execute(connection, sourceOf(own), run, (execution) => isInCohort(execution, spec, key));
  const question = await aboutAccount(connection, own, options, isCounted);
  const { story, warnings, stats } = await readStory(connection, question, run);
  const stored = await readProfile(connection, key, run);
  const profile = connection.catalog.rowFilter && story.rows.length === 0 ? undefined : stored;
  const timeline = story.rows.map(({ shown }) => shown);
  const asked = options.filteredOut ? await readHiddenRows(connection, question, run) : undefined;
  const filteredOut = asked?.map(({ shown }) => shown);
  const rest = {
    ...(filteredOut && { filteredOut }),
    ...(profile && { profile }),
    timeUnit: story.timeUnit,
    warnings,
    stats,
  };
  if (!isCounted) {
    const unmarked = timeline.map((row) => ({ ...row, chain: null, step: null }));
    return { depth: 0, reason: { ...OUTSIDE_COHORT }, timeline: unmarked, ...rest };
  }

  const chain = chooseChain(story, selection, options);
  const hasStopped = chain.length < story.required.length && !chain.at(-1)?.isPending;
  const hidden = hasStopped ? (asked ?? (await readHiddenRows(connection, question, run))) : [];
  return {
    depth: story.required[chain.length - 1] ?? 0,
    reason: reasonOf(story, chain, hidden),
    timeline,
    ...((spec.count === "attempts" || spec.unit) && { chain: chain[0]?.shown.chain ?? null }),
    ...(question.part?.unit !== undefined && { unit: question.part.unit }),
    ...rest,
  };
}

function sourceOf({ spec, part, users }: Question) {
  const sql = `SELECT ${["*", ...spec.holdConstant.map(sqlName)].join(", ")} FROM events`;
  return tableSource({ ...encodeFunnel(spec, part), users }, { name: "events", sql });
}

async function readStory(
  connection: Connection,
  question: Question,
  run: RunOptions,
): Promise<{ story: Story } & RunReport> {
  const { warnings, stats, ...table } = await answer(connection, sourceOf(question), run);
  const { layout } = connection.catalog.snapshot;
  return { story: storyOf(layout, question.spec, table, question.part?.value !== undefined), warnings, stats };
}

/** Where accounts are counted, the chain is an account's: by default that of the user's latest row of a step. */
async function aboutAccount(
  connection: Connection,
  own: Question,
  { unit, signal }: ExplainOptions,
  isCounted: boolean,
): Promise<Question> {
  const { spec, part, users } = own;
  const given = Field.option("unit", unit).optional;
  const column = spec.unit?.column;
  if (column === undefined) return given ? given.refuse('left out, as the spec has no "unit" with a "column"') : own;
  const alone = { ...spec, unit: { sessionColumn: column } };
  let account = given?.scalar("a value of the unit's column");
  if (account === undefined) {
    const { story } = await readStory(connection, { spec: { ...alone, holdConstant: [column] }, users }, { signal });
    const rows = story.rows.filter(({ held }) => held[0] !== null);
    account = (rows.findLast(({ shown }) => shown.matches.length > 0) ?? rows.at(-1))?.held[0] as Scalar | undefined;
  }
  if (account === undefined || !isCounted) return { ...own, spec: alone };
  return { spec, part: { ...part, unit: account }, users: spec.cohort };
}

async function readHiddenRows(connection: Connection, question: Question, { signal }: RunOptions): Promise<Row[]> {
  const { spec } = question;
  if (spec.where === undefined) return [];
  // The line break ends any comment. Order "any" could refuse rows that the funnel never sees.
  const where = `CASE WHEN (${spec.where}\n) THEN FALSE ELSE TRUE END`;
  const { story } = await readStory(
    connection,
    { ...question, spec: { ...spec, where, order: "sequential" } },
    { signal },
  );
  return story.rows.map((row) => ({ ...row, shown: { ...row.shown, chain: null, step: null }, isHidden: true }));
}

/** Its rows of the required steps. It is empty if there is no chain. */
function chooseChain(story: Story, selection: CheckedSelection | undefined, options: ExplainOptions): Attempt {
  const chains: Attempt[] = [];
  for (const row of story.rows) {
    const { chain, step } = row.shown;
    if (chain === null || !story.required.includes(step as number)) continue;
    chains[chain - 1] = [...(chains[chain - 1] ?? []), row];
  }
  const attempt = Field.option("attempt", options.attempt).optional;
  if (attempt) {
    if (chains.length === 0) attempt.refuse("left out, as the user has no attempt");
    return chains[attempt.integer(1, chains.length, "the number of one of the user's attempts,") - 1] as Attempt;
  }
  const field = Field.option("start", options.start).optional;
  const start = field && BigInt(field.ticks("an integer in the time column's unit"));
  const started = chains.filter(([first]) => start === undefined || first?.time === start);
  if (field && started.length === 0) field.refuse("the time at which one of the user's chains starts");
  const depth = Field.option("depth", options.depth).optional?.integer(1, story.spec.steps.length);
  // A chain may have gone further since it was listed.
  const asDeep = started.filter((chain) => lastOf(chain).shown.step === depth);
  const fitting = asDeep.length > 0 ? asDeep : started;
  return fitting.findLast((chain) => selection && isSelected(story, chain, selection)) ?? fitting.at(-1) ?? [];
}

function isSelected({ rows, required }: Story, chain: Attempt, { step, outcome }: CheckedSelection): boolean {
  const { shown, isPending } = lastOf(chain);
  if (outcome === "converted") return rows.some((row) => row.shown.chain === shown.chain && row.shown.step === step);
  return shown.step === step && chain.length < required.length && isPending === (outcome === "pending");
}

async function isInCohort(execution: Execution, { cohort }: CheckedSpec, key: string): Promise<boolean> {
  if (cohort === undefined) return true;
  const { catalog, connection } = execution;
  const filter = new CohortFilter(execution, catalog, connection.cohortIds, planCohort(cohort, { path: ["cohort"] }));
  return filter.has(key).finally(() => filter.free());
}

function keyText(field: Field): string {
  const accepts = "text, a bigint, or an integer below 2^53";
  return typeof field.value === "string" ? field.text(accepts) : String(field.ticks(accepts));
}

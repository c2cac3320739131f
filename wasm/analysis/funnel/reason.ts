// Says why a chain stopped, or why there is none. The engine has found the chain: this looks for the row to blame.

import { formatDuration } from "../../base/time-text.js";
import { labelOf } from "../spec-fields.js";
import {
  type Attempt,
  attemptsOfDepth,
  excludes,
  heldKey,
  lastOf,
  limitsOf,
  nextRows,
  wantedSteps,
} from "./attempts.js";
import type { CheckedFunnelStep } from "./steps.js";
import type { Row, Story } from "./story.js";
import type { Reason, ReasonCode } from "./types.js";

interface Finding {
  code: ReasonCode;
  message: string;
  row?: Row;
  attempt?: Attempt;
}

/** A chain, and the rows that it was chosen from: its session's, after any completion before it. */
interface Scene {
  story: Story;
  chain: Attempt;
  rows: Row[];
  /** Those that fail `where`. */
  hidden: Row[];
}

export function reasonOf(story: Story, chain: Attempt, hidden: Row[]): Reason {
  const { code, message, row, attempt = chain } = find({ story, chain, rows: rowsAround(story, chain), hidden });
  const isChain = attempt.every((own, index) => own === chain[index]);
  return {
    code,
    message,
    row: row && !row.isHidden ? story.rows.indexOf(row) : null,
    ...(!isChain && { attempt: attempt.map((own) => story.rows.indexOf(own)) }),
    ...(row?.isHidden && { hidden: row.shown }),
  };
}

function rowsAround({ rows, required }: Story, [first]: Attempt): Row[] {
  const own = rows.filter(({ subject }) => subject === first?.subject);
  const completed = own.findLastIndex(
    ({ shown }) => shown.step === required.at(-1) && shown.chain !== first?.shown.chain,
  );
  return own.slice(completed + 1);
}

function find(scene: Scene): Finding {
  const { story, chain, hidden } = scene;
  if (story.rows.length === 0) {
    const cause = hidden.length > 0 ? `pass the filter ${story.spec.where}` : "this funnel looks at";
    return { code: "no_events", message: `the user has no events that ${cause}` };
  }
  if (chain.length === 0) return whyNotEntered(scene);
  if (chain.length === story.required.length) {
    return { code: "completed", message: `completed in ${timeBetween(story, chain[0] as Row, lastOf(chain))}` };
  }
  const attempts = [chain, ...attemptsOfDepth(story, scene.rows, chain.length)];
  return lastOf(chain).isPending ? whatIsOpen(scene, attempts) : whyDropped(scene, attempts);
}

// ---- Those with no chain ----

function whyNotEntered({ story, hidden }: Scene): Finding {
  const wanted = wantedSteps(story, []);
  const starts = story.rows.filter(({ shown }) => overlaps(shown.matches, wanted));
  const inRange = starts.filter(({ isInRange }) => isInRange);
  const usable = inRange.find((row) => row.subject !== null && overlaps(row.usable, wanted));
  if (usable) {
    const column = story.spec.holdConstant[usable.held.indexOf(null)];
    return { code: "held_value", message: `${nameOf(usable)} had no ${column}`, row: usable };
  }
  const barred = inRange[0] ?? hidden.find((row) => row.isInRange && overlaps(row.shown.matches, wanted));
  if (barred) return whyBarred(story, barred, wanted, "happened");
  const [first] = starts;
  if (first)
    return { code: "outside_range", message: `${nameOf(first)} came only outside the entry range`, row: first };
  return { code: "never_entered", message: `${awaited(story, [])} never happened` };
}

/** Why a row that matches a wanted step could not fill it. `subject` is the attempt's, if there is one. */
function whyBarred(story: Story, row: Row, wanted: number[], came: string, subject = row.subject): Finding {
  const { steps, where, unit, experiment } = story.spec;
  const finding = (code: ReasonCode, cause: string) => ({ code, message: `${nameOf(row)} ${came}, but ${cause}`, row });
  if (row.isHidden) return finding("filtered_out", `does not pass the filter ${where}`);
  if (row.subject === null && experiment) return finding("other_variant", "the user is not in this variant");
  if (row.subject === null) return finding("other_unit", `had no ${unit?.sessionColumn}`);
  if (row.subject !== subject) return finding("other_unit", "in another session");
  const step = wanted.find((number) => row.shown.matches.includes(number)) as number;
  const isFirst = story.rows.find(({ shown }) => shown.matches.includes(step)) === row;
  // An account's timeline lacks its users' rows in other accounts, so one that looks like the first may not be.
  if (steps[step - 1]?.firstTime && (!isFirst || !story.isOfValue)) {
    return finding("not_first_time", "not for the first time");
  }
  return finding("other_value", "with another value than the one asked about");
}

// ---- Those whose chain stops early ----

function whatIsOpen(scene: Scene, attempts: Attempt[]): Finding {
  const { story, chain } = scene;
  const deadline = (attempt: Attempt) => limitsOf(story, attempt).deadline;
  const latestFirst = attempts.toSorted((a, b) => Number(deadline(b) - deadline(a)));
  const attempt = latestFirst.find((own) => !findBlock(scene, own)) ?? chain;
  const since =
    attempt[0] === chain[0]
      ? ""
      : `, in an attempt that began ${timeBetween(story, chain[0] as Row, attempt[0] as Row)} after the first`;
  return { code: "pending", message: `there is still time for ${awaited(story, attempt)}${since}`, attempt };
}

function whyDropped(scene: Scene, attempts: Attempt[]): Finding {
  const { story, chain, rows } = scene;
  const barred = findBarredRow(scene, attempts);
  if (barred) return barred;
  const finding = whyStopped(scene, chain);
  if (finding.code !== "window_closed" && finding.code !== "step_too_slow") return finding;
  const misses = nextRows(story, attempts, rows, ({ usable }) => usable).map(({ attempt, row }) => {
    return { attempt, by: row.time - limitsOf(story, attempt).deadline };
  });
  const [nearest] = misses.sort((a, b) => Number(a.by - b.by));
  return nearest ? { ...whyStopped(scene, nearest.attempt), attempt: nearest.attempt } : finding;
}

/** A row that came in time for an attempt, and would have taken it further if the funnel had let it. */
function findBarredRow(scene: Scene, attempts: Attempt[]): Finding | undefined {
  const { story, chain, hidden } = scene;
  const { subject } = lastOf(chain);
  const others = [...story.rows.filter((row) => row.subject !== subject), ...hidden];
  const rows = [...scene.rows, ...others].sort((a, b) => Number(a.time - b.time));
  const isOwn = (row: Row) => !row.isHidden && row.subject === subject;
  const barredSteps = (row: Row) => row.shown.matches.filter((step) => !isOwn(row) || !row.usable.includes(step));
  for (const { attempt, row } of nextRows(story, attempts, rows, barredSteps)) {
    const last = lastOf(attempt);
    if (row.time > limitsOf(story, attempt).deadline || (story.spec.strictIncrease && row.time === last.time)) continue;
    const block = findBlock(scene, attempt)?.row;
    if (block && block !== row && block.time <= row.time) continue;
    const came = `came ${timeBetween(story, last, row)} after ${nameOf(last)}`;
    return { ...whyBarred(story, row, wantedSteps(story, attempt), came, subject), attempt };
  }
  return undefined;
}

function rowsInTime({ story, rows }: Scene, attempt: Attempt): Row[] {
  const { deadline } = limitsOf(story, attempt);
  return rows.slice(rows.indexOf(lastOf(attempt)) + 1).filter(({ time }) => time <= deadline);
}

/** The row that ended an attempt while it still had time. */
function findBlock(scene: Scene, attempt: Attempt): Finding | undefined {
  const { story } = scene;
  const last = lastOf(attempt);
  const wanted = wantedSteps(story, attempt);
  for (const row of rowsInTime(scene, attempt)) {
    if (row.time > last.time && excludes(story, attempt.length, row)) {
      const message = `${nameOf(row)} is excluded, and came ${timeBetween(story, last, row)} after ${nameOf(last)}`;
      return { code: "excluded", message, row };
    }
    if (story.spec.order !== "strict") continue;
    if (!overlaps(row.usable, wanted)) {
      return { code: "interrupted", message: `${nameOf(row)} came next, in place of ${awaited(story, attempt)}`, row };
    }
    if (heldKey(row) !== heldKey(last)) return heldValueChanged(story, attempt, row);
  }
  return undefined;
}

function heldValueChanged({ spec }: Story, attempt: Attempt, row: Row): Finding {
  const first = attempt[0] as Row;
  const column = spec.holdConstant[row.held.findIndex((value, index) => value !== first.held[index])];
  return { code: "held_value", message: `${nameOf(row)} had another ${column} than ${nameOf(first)}`, row };
}

function whyStopped(scene: Scene, attempt: Attempt): Finding {
  const block = findBlock(scene, attempt);
  if (block) return block;
  const { story, rows } = scene;
  const last = lastOf(attempt);
  const wanted = wantedSteps(story, attempt);
  const isWanted = ({ usable }: Row) => overlaps(usable, wanted);
  const index = rows.indexOf(last);
  const later = rows.slice(index + 1).filter(isWanted);
  const [next] = later;
  if (next && next.time <= limitsOf(story, attempt).deadline) {
    if (heldKey(next) !== heldKey(last)) return heldValueChanged(story, attempt, next);
    return { code: "same_time", message: `${nameOf(next)} came at the same time as ${nameOf(last)}`, row: next };
  }
  const late = later.find((row) => heldKey(row) === heldKey(last)) ?? next;
  if (late) return whyLate(story, attempt, late);

  const early = rows.slice(0, index).findLast((row) => !attempt.includes(row) && isWanted(row));
  if (isWanted(last) && story.spec.order !== "any") {
    const message = `${awaited(story, attempt)} did not happen again`;
    return early ? { code: "out_of_order", message, row: early } : { code: "never_happened", message };
  }
  if (early) {
    return {
      code: "out_of_order",
      message: `${nameOf(early)} came before ${nameOf(last)}, and never after`,
      row: early,
    };
  }
  const isRepeat = attempt.some(isWanted);
  const verb = isRepeat ? "did not happen again after" : "never followed";
  const where = story.spec.unit && story.spec.unit.column === undefined ? " in the session" : "";
  return { code: "never_happened", message: `${awaited(story, attempt)} ${verb} ${nameOf(last)}${where}` };
}

function whyLate(story: Story, attempt: Attempt, row: Row): Finding {
  const last = lastOf(attempt);
  const { window, step } = limitsOf(story, attempt);
  if (step !== null && step <= window) {
    const limit = formatDuration(step - last.time, story.timeUnit);
    const message = `${nameOf(row)} came ${timeBetween(story, last, row)} after ${nameOf(last)}, and the limit is ${limit}`;
    return { code: "step_too_slow", message, row };
  }
  const delay = row.time - window - 1n;
  const when = delay === 0n ? "just as" : `${formatDuration(delay, story.timeUnit)} after`;
  return { code: "window_closed", message: `${nameOf(row)} came ${when} the window closed`, row };
}

// ---- Words ----

function overlaps(steps: number[], wanted: number[]): boolean {
  return steps.some((step) => wanted.includes(step));
}

/** A label alone would hide the filter that a row failed. */
function awaited(story: Story, attempt: Attempt): string {
  const names = wantedSteps(story, attempt).map((number) => {
    const step = story.spec.steps[number - 1] as CheckedFunnelStep;
    const isRenamed = step.where !== undefined && step.label !== labelOf(step);
    return isRenamed ? `${step.label} (${labelOf(step)})` : step.label;
  });
  return [...new Set(names)].join(" or ");
}

function nameOf({ shown }: Row): string {
  return shown.event === null ? "an event with no name" : String(shown.event);
}

function timeBetween({ timeUnit }: Story, from: Row, to: Row): string {
  return formatDuration(to.time - from.time, timeUnit);
}

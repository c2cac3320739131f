// Finds why a step is empty, by counting the funnel again without some of its rules.

import { type AnyFunnelSpec, type DatasetInfo, EdgefunnelError, toJson } from "edgefunnel";
import { describeCondition, type Filter } from "./conditions.js";
import { durationMs } from "./duration.js";
import { replaceStep } from "./edits.js";
import { counted, listed } from "./format.js";
import { type Funnel, type Step, toSpec } from "./funnel.js";
import { eventsName } from "./match.js";
import { nounOf } from "./sides.js";
import { DAY_MS, dataDurationMs, unitOf } from "./time.js";

export interface Cause {
  message: string;
  /** The fewest rules without which somebody reaches the step. Empty if no rule is to blame. */
  rules: Rule[];
}

export interface Rule {
  /** Completes the phrase "Without". */
  name: string;
  /** A funnel that lacks the rule stays as it is. */
  lift(funnel: Funnel): Funnel;
  /** An account's steps may be several users', so counting users in its place can also lose chains. */
  canAddChains?: boolean;
}

/** Gives the count of each step. */
export type CountSteps = (spec: AnyFunnelSpec) => Promise<number[]>;

export function without(rules: readonly Rule[], funnel: Funnel): Funnel {
  return rules.reduce((rest, { lift }) => lift(rest), funnel);
}

/** `step` counts from 1. */
export async function findCause(funnel: Funnel, step: number, info: DatasetInfo, count: CountSteps): Promise<Cause> {
  if (info.rows === 0) return { message: "The dataset has no events yet.", rules: [] };
  const plain = { ...funnel, breakdown: undefined, trend: undefined, experiment: undefined };

  /** Undefined if that funnel is refused, as one in any order is once two of its steps overlap. */
  async function reachedWithout(lifted: Rule[]): Promise<number | undefined> {
    try {
      return (await count(toSpec(without(lifted, plain))))[step - 1];
    } catch (error) {
      if (error instanceof EdgefunnelError && ["spec", "query", "limit"].includes(error.code)) return undefined;
      throw error;
    }
  }

  function blame(lifted: Rule[], reached: number): Cause {
    const who = counted(reached, nounOf(without(lifted, plain)));
    return { message: `Without ${listed(lifted.map(({ name }) => name))}, ${who} would.`, rules: lifted };
  }

  const rules = rulesOf(plain, step, info);
  let needed = rules.filter(({ canAddChains }) => !canAddChains);
  let reached = await reachedWithout(needed);
  // If nobody gets there without any of those, lifting one of them is no use.
  for (const rule of reached === 0 ? rules.filter(({ canAddChains }) => canAddChains) : rules) {
    const alone = await reachedWithout([rule]);
    if (alone) return blame([rule], alone);
  }
  if (reached === undefined) return { message: "No single rule is the cause.", rules: [] };
  if (reached === 0) return { message: await blameData(plain, step, count), rules: [] };

  for (const rule of needed.toReversed()) {
    const fewer = needed.filter((other) => other !== rule);
    const still = await reachedWithout(fewer);
    if (still) [needed, reached] = [fewer, still];
  }
  return blame(needed, reached);
}

async function blameData(funnel: Funnel, step: number, count: CountSteps): Promise<string> {
  const { steps, order, unit } = funnel;
  const missing: string[] = [];
  for (const own of order === "any" ? steps : steps.slice(step - 1, step)) {
    const [entered] = await count(toSpec({ steps: [{ event: own.event }], window: funnel.window }));
    if (entered === 0) missing.push(eventsName(own));
  }
  if (missing.length > 0) return `The data has no event named ${[...new Set(missing)].join(" or ")}.`;
  const who = unit?.column === undefined ? "nobody" : "no account";
  const when = steps[step - 1]?.optional ? "between the steps on either side" : "after the steps before";
  const what =
    order === "any"
      ? `The events are in the data, but ${who} did ${step} of them`
      : `The event is in the data, but ${who} did it ${when}`;
  return `${what}, with or without the filters and time limits.`;
}

/** The rules that bear on the step, each as small as it can be lifted, and the likeliest first. */
function rulesOf(funnel: Funnel, step: number, info: DatasetInfo): Rule[] {
  const bearsOnStep = ({ optional }: Step, number: number) => {
    return funnel.order === "any" || number === step || (number < step && !optional);
  };
  const ofSteps = funnel.steps.map((own, index) => (bearsOnStep(own, index + 1) ? rulesOfStep(own, index) : []));
  const ofAllEvents = rulesOfFilter(funnel.where, "all events", (given, lift) => ({
    ...given,
    where: lift(given.where),
  }));
  return [
    ...ofSteps.toReversed().flat(),
    ...ofAllEvents,
    ...rulesOfEntry(funnel),
    ...(step > 1 ? rulesOfChain(funnel, info) : []),
    ...rulesOfUnit(funnel),
  ];
}

function rulesOfStep({ where, firstTime, within }: Step, index: number): Rule[] {
  const place = `step ${index + 1}`;
  const edit = (funnel: Funnel, changes: Partial<Step>) => {
    const own = funnel.steps[index];
    return own ? replaceStep(funnel, index, { ...own, ...changes }) : funnel;
  };
  const rules = rulesOfFilter(where, place, (funnel, lift) =>
    edit(funnel, { where: lift(funnel.steps[index]?.where) }),
  );
  if (within !== undefined) {
    rules.push({ name: `the time limit of ${place}`, lift: (funnel) => edit(funnel, { within: undefined }) });
  }
  if (firstTime) {
    rules.push({ name: `"first time only" on ${place}`, lift: (funnel) => edit(funnel, { firstTime: undefined }) });
  }
  return rules;
}

type LiftCondition = (filter: Filter | undefined) => Filter | undefined;

function rulesOfFilter(
  filter: Filter = [],
  place: string,
  edit: (funnel: Funnel, lift: LiftCondition) => Funnel,
): Rule[] {
  return filter.map((condition) => ({
    name: filter.length === 1 ? `the filter on ${place}` : `the filter "${describeCondition(condition)}" on ${place}`,
    lift: (funnel) => edit(funnel, (given) => except(given, condition)),
  }));
}

function rulesOfEntry({ from, to, asOf, cohort }: Funnel): Rule[] {
  const rules: Rule[] = [];
  if (from !== undefined || to !== undefined) rules.push(setting("the dates", { from: undefined, to: undefined }));
  if (asOf !== undefined) rules.push(setting('the "as of" time', { asOf: undefined }));
  if (!cohort) return rules;
  // Taking one rule from "any of" would let in fewer.
  if (cohort.join === "or" || cohort.rules.length === 1)
    return [...rules, setting("the cohort", { cohort: undefined })];
  const ofCohort = cohort.rules.map((rule, index): Rule => {
    const lift = (funnel: Funnel) => {
      const rest = except(funnel.cohort?.rules, rule);
      return { ...funnel, cohort: rest && { ...cohort, rules: rest } };
    };
    return { name: `rule ${index + 1} of the cohort`, lift };
  });
  return [...rules, ...ofCohort];
}

/** Those that hold between steps. */
function rulesOfChain(funnel: Funnel, info: DatasetInfo): Rule[] {
  const { exclude = [], holdConstant = [], order, maxStepDuration, strictIncrease, window } = funnel;
  const rules: Rule[] = [
    ...exclude.map((exclusion) => ({
      name: `the exclusion of ${eventsName(exclusion)}`,
      lift: (given: Funnel) => ({ ...given, exclude: except(given.exclude, exclusion) }),
    })),
    ...holdConstant.map((column) => ({
      name: `the same ${column} at every step`,
      lift: (given: Funnel) => ({ ...given, holdConstant: except(given.holdConstant, column) }),
    })),
  ];
  if (order === "strict") rules.push(setting("the strict order", { order: undefined }));
  if (maxStepDuration !== undefined)
    rules.push(setting("the longest wait between steps", { maxStepDuration: undefined }));
  if (strictIncrease) rules.push(setting("the rule against a shared instant", { strictIncrease: undefined }));
  if (durationMs(window, unitOf(info)) <= dataDurationMs(info)) {
    rules.push(setting("the time limit", { window: `${Math.floor(dataDurationMs(info) / DAY_MS) + 1}d` }));
  }
  return rules;
}

function rulesOfUnit({ unit }: Funnel): Rule[] {
  if (!unit) return [];
  const isAccount = unit.column !== undefined;
  const name = isAccount ? `counting by ${unit.column}` : "counting by session";
  return [{ ...setting(name, { unit: undefined }), canAddChains: isAccount }];
}

function setting(name: string, lifted: Partial<Funnel>): Rule {
  return { name, lift: (funnel) => ({ ...funnel, ...lifted }) };
}

/** Undefined if no item is left. */
function except<Item>(items: readonly Item[] | undefined, item: Item): Item[] | undefined {
  const rest = items?.filter((other) => toJson(other) !== toJson(item));
  return rest?.length ? rest : undefined;
}

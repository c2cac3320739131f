// The rules that docs/funnel.md, funnel-units.md, attribution.md and experiments.md state, followed to the letter.
// A bucket, period or variant that is a funnel of its own is worked out from the start, as that funnel.
//
// A model is as in reference.mjs, whose `steps` are the required ones. `allSteps` has the optional ones among them, and
// `breakdown.parts` an expression for each part of a value.
import { compareLists, compareValues } from "../reference/expressions.mjs";
import { countedAttempts, groupBy, holds, periodOf } from "./reference.mjs";

function entryOf(model, row) {
  const { steps, allSteps, breakdown, holdConstant, exclude, eventColumn } = model;
  return {
    row,
    time: row.ts,
    matches: steps.map((step) => holds(step, row)),
    optional: allSteps.filter((step) => step.optional).map((step) => holds(step, row)),
    exclusions: exclude.map((exclusion) => holds(exclusion, row)),
    held: holdConstant.map((column) => row[column]),
    value: breakdown?.parts.map((part) => part.evaluate(row)) ?? [],
    event: eventColumn ? row[eventColumn] : null,
  };
}

function inOrder({ allSteps, unit, experiment }, entries) {
  const columns = [...allSteps.map(({ sum }) => sum), unit?.column, unit?.sessionColumn, experiment?.column];
  const ofMask = (mask) => [mask.indexOf(true), ...mask.toReversed()];
  const keyOf = ({ row, matches, optional, exclusions, held, value, event }) => [
    ...[row.ts, ...ofMask(matches), ...value, ...held, ...exclusions.toReversed()],
    ...columns.filter(Boolean).map((column) => row[column]),
    ...[...ofMask([...matches, ...optional]), event],
  ];
  return entries.toSorted((a, b) => compareLists(keyOf(a), keyOf(b)));
}

function historyOf(model, rows) {
  const passing = rows.filter((row) => !model.where || holds(model.where, row));
  const entries = inOrder(
    model,
    passing.map((row) => entryOf(model, row)),
  );
  const lists = { matches: model.steps, optional: model.allSteps.filter((step) => step.optional) };
  for (const [name, steps] of Object.entries(lists)) {
    for (const [index, { firstTime }] of steps.entries()) {
      const later = firstTime ? entries.filter((entry) => entry[name][index]).slice(1) : [];
      for (const entry of later) entry[name][index] = false;
    }
  }
  return entries;
}

function splitBy(column, entries) {
  return [...groupBy(entries, ({ row }) => row[column])].filter(([value]) => value !== null);
}

/** What is counted once: its `entries`, the `history` that touches come from, and when it `closes`. */
function subjectsOf(model, allRows) {
  const { unit, members, asOf } = model;
  const rows = allRows.filter((row) => row.ts <= asOf && (!members || members(row.user_id)));
  const users = [...groupBy(rows, (row) => row.user_id)].map(([user, own]) => {
    return { user, times: own.map(({ ts }) => ts), history: historyOf(model, own) };
  });
  if (unit?.column) {
    const accounts = splitBy(
      unit.column,
      users.flatMap(({ history }) => history),
    );
    return accounts.map(([account, entries]) => ({ account, entries, history: entries }));
  }
  return users.flatMap(({ user, times, history }) => {
    if (unit?.sessionColumn)
      return splitBy(unit.sessionColumn, history).map(([, entries]) => ({ user, entries, history }));
    if (!unit) return [{ user, entries: history, history }];
    const ends = [...new Set(times)].filter(
      (time) => !times.some((other) => other > time && other - time <= unit.session),
    );
    const endOf = ({ time }) => Math.min(...ends.filter((end) => end >= time));
    return [...groupBy(history, endOf)].map(([end, entries]) => ({
      user,
      entries,
      history,
      closes: end + unit.session,
    }));
  });
}

function optionalRow(model, timeline, rows, step) {
  const { allSteps, window, maxStepDuration, strictIncrease } = model;
  const depth = allSteps.slice(0, allSteps.indexOf(step)).filter(({ optional }) => !optional).length;
  const index = allSteps.filter(({ optional }) => optional).indexOf(step);
  const [previous, next] = [rows[depth - 1], rows[depth]];
  const precedes = (a, b) => (strictIncrease ? a.time < b.time : a.time <= b.time);
  return timeline.find((entry) => {
    if (!previous || !entry.optional[index] || rows.includes(entry) || !precedes(previous, entry)) return false;
    if (entry.time - previous.time > (step.within ?? maxStepDuration)) return false;
    const isInTime = next ? precedes(entry, next) : entry.time - rows[0].time < window;
    return isInTime && compareLists(entry.held, previous.held) === 0;
  });
}

function isNull(value) {
  return value.every((part) => part === null);
}

/** NULL last. */
function compareParts(a, b) {
  return compareLists(...[a, b].map((value) => value.flatMap((part) => [part === null, part])));
}

function attributedValue({ breakdown }, history, rows) {
  const row = rows[breakdown?.step - 1];
  if (!row || !["first", "last"].includes(breakdown.attribution)) return row?.value;
  const sign = breakdown.attribution === "first" ? 1 : -1;
  const touches = history.filter(({ time, value }) => time <= row.time && !isNull(value));
  const [touch] = touches.sort((a, b) => sign * (a.time - b.time) || compareParts(a.value, b.value));
  return touch?.value ?? row.value.map(() => null);
}

function variantOf({ experiment }, history) {
  const values = [...new Set(history.map(({ row }) => row[experiment?.column] ?? null))].filter((own) => own !== null);
  return values.length === 1 ? { value: values[0] } : { kind: values.length > 1 ? "mixed" : "unassigned" };
}

/** `only` is the value that the breakdown's step is filtered to. `filled` has a row or none for each of `allSteps`. */
export function chainsOf(model, allRows, only) {
  return subjectsOf(model, allRows).flatMap(({ user, account, entries, history, closes }) => {
    const filtered = entries.map((entry) => {
      const isBarred = (index) => only && index === model.breakdown.step - 1 && compareLists(entry.value, only) !== 0;
      return { ...entry, matches: entry.matches.map((matches, index) => matches && !isBarred(index)) };
    });
    const timeline = inOrder(model, filtered);
    return countedAttempts(model, timeline).map(({ indexes, pending }) => {
      const rows = indexes.map((index) => timeline[index]);
      const depth = rows.length;
      const isSpent =
        account === undefined && model.steps[depth]?.firstTime && history.some(({ matches }) => matches[depth]);
      return {
        ...{ user, account, depth, rows },
        pending: pending && !isSpent && !(closes <= model.asOf),
        filled: model.allSteps.map((step) => {
          return step.optional ? optionalRow(model, timeline, rows, step) : rows[model.steps.indexOf(step)];
        }),
        nextRows: indexes.map((index) => timeline[index + 1]),
        value: attributedValue(model, history, rows),
        variant: variantOf(model, history),
      };
    });
  });
}

/** `{ buckets: [{ kind, value, chains }], otherValues }`, where a value is always a list. */
export function bucketsOf(model, rows) {
  const { step, limit, attribution } = model.breakdown;
  const chains = chainsOf(model, rows);
  const isEach = attribution === "each";
  const candidates = isEach
    ? rows.map((row) => entryOf(model, row).value)
    : chains.flatMap(({ value }) => (value ? [value] : []));
  const all = [...new Map(candidates.map((value) => [JSON.stringify(value), value])).values()].map((value) => {
    const own = isEach
      ? chainsOf(model, rows, value)
      : chains.filter((chain) => chain.value && compareLists(chain.value, value) === 0);
    return { kind: "value", value, chains: own, size: own.filter(({ depth }) => depth >= step).length };
  });
  const ranked = all.filter(({ size }) => size > 0).sort((a, b) => b.size - a.size || compareParts(a.value, b.value));
  const values = ranked.filter(({ value }) => !isNull(value));
  const shown = [...values.slice(0, limit), ...ranked.filter(({ value }) => isNull(value))];
  if (isEach) return { buckets: shown, otherValues: values.slice(limit).length };
  const rest = [
    { kind: "other", value: null, chains: values.slice(limit).flatMap((bucket) => bucket.chains) },
    { kind: "unreached", value: null, chains: chains.filter(({ depth }) => depth < step) },
  ];
  return { buckets: [...shown, ...rest.filter((bucket) => bucket.chains.length > 0)] };
}

/** `[{ start, chains }]`, in order of time. */
export function periodsOf(model, rows) {
  const chains = chainsOf(model, rows);
  const times = groupBy(
    rows.map(({ ts }) => ts),
    (time) => periodOf(model, time),
  );
  const periods = [...times].map(([start, own]) => {
    if (model.trend.attribution !== "each")
      return { start, chains: chains.filter(({ rows }) => own.includes(rows[0].time)) };
    const from = Math.max(start, model.from ?? start);
    const to = Math.min(Math.max(...own) + 1, model.to ?? Number.POSITIVE_INFINITY);
    return { start, chains: chainsOf({ ...model, from, to }, rows) };
  });
  return periods.filter((period) => period.chains.length > 0).sort((a, b) => a.start - b.start);
}

/** `[{ variant, chains }]`, by value. Those who are left out have a `kind` in place of one. */
export function variantsOf(model, rows) {
  const to = Math.min(model.asOf - model.window + 1, model.to ?? Number.POSITIVE_INFINITY);
  const groups = groupBy(chainsOf({ ...model, to }, rows), ({ variant }) => JSON.stringify(variant));
  const variants = [...groups.values()].map((chains) => ({ variant: chains[0].variant, chains }));
  return variants.sort((a, b) => compareValues(a.variant.value ?? null, b.variant.value ?? null));
}

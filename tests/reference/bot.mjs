// One user with as many rows as wanted: a block that repeats and holds no "d", then one clean run from "a" to "d".
// Every "a" starts an attempt that a wide window never closes, which is the worst case for a matcher.
import { MODES } from "./chains.mjs";
import { column, equals } from "./expressions.mjs";

/** Events, each with its time in the block. Between them they trip every mode. */
const BLOCK = [
  ["a", 0],
  ["b", 0],
  ["c", 1],
  ["a", 3],
  ["other", 4],
  ["b", 5],
  ["c", 6],
  ["a", 8],
  ["b", 9],
  ["b", 12],
  ["c", 16],
  ["a", 18],
  ["b", 19],
  ["c", 26],
  ["a", 28],
  ["a", 29],
  ["b", 30],
  ["c", 31],
  ["c", 33],
  ["other", 34],
];
const BLOCK_SPAN = 40;
const ENDING = [
  ["a", 0],
  ["b", 1],
  ["c", 2],
  ["d", 3],
];

export const BLOCK_ROWS = BLOCK.length;

export function botRows(blocks) {
  const rows = [];
  for (let block = 0; block <= blocks; block++) {
    for (const [event, time] of block < blocks ? BLOCK : ENDING) {
      rows.push({ user_id: "bot", ts: block * BLOCK_SPAN + time, event_name: event });
    }
  }
  return rows;
}

/** To be built with `timeUnit: "ms"`. */
export function botCsv(blocks) {
  const lines = botRows(blocks).map((row) => `${row.user_id},${row.ts},${row.event_name}\n`);
  return `user_id,ts,event_name\n${lines.join("")}`;
}

/** Every mix of modes, each with and without a limit on the time between steps. */
export const MODE_MIXES = MODES.reduce((mixes, mode) => mixes.flatMap((mix) => [mix, [...mix, mode]]), [[]]).flatMap(
  (modes) => [{ modes }, { modes, maxStepDuration: 4 }],
);

export function nameOfMix({ modes, maxStepDuration }) {
  const options = maxStepDuration === undefined ? modes : [...modes, `maxStepDuration=${maxStepDuration}`];
  return options.join(", ") || "default mode";
}

export const WIDE_WINDOW = 1_000_000_000;

export function botFunnel(events, window, mix) {
  return { time: column("ts"), window, steps: events.map((event) => equals(column("event_name"), event)), ...mix };
}

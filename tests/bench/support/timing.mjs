// V8 compiles hot code in the background, so a short call needs many runs before it is warm.
const WARM_UP_MS = 300;

export async function timed(action) {
  const start = performance.now();
  const value = await action();
  return { value, ms: performance.now() - start };
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/**
 * Warms each contender `{ run, check }`, then times them in turn, so that a busy moment hurts all alike.
 * Every answer is checked, off the clock. Resolves to their medians in milliseconds.
 */
export async function race(contenders, runs, warmUpMs = WARM_UP_MS) {
  for (const contender of contenders) {
    for (let spent = 0; spent <= warmUpMs; ) spent += await lap(contender);
  }
  const laps = contenders.map(() => []);
  for (let round = 0; round < runs; round++) {
    for (const [place, contender] of contenders.entries()) laps[place].push(await lap(contender));
  }
  return laps.map(median);
}

export async function lap({ run, check }) {
  const { value, ms } = await timed(run);
  check(value);
  return ms;
}

// Random funnels by sessions or with the attribution "each", held to the plain way. A limit on each step's duration
// that none can reach changes no number, but only the plain matcher knows that rule.
import assert from "node:assert/strict";
import { open } from "edgefunnel";
import { LAYOUTS as MERGED_LAYOUTS, openLayout } from "../analyses/merged-runs.mjs";
import { randomIntegers } from "../dialects/table.mjs";
import { SEED } from "../reference/check.mjs";
import { ZONE_HOURS } from "./reference.mjs";
import { numbersOf } from "./support.mjs";

const START = Date.UTC(2026, 0, 20);
const HOUR = 3_600_000;
const DAY = 24 * HOUR;

export const LAYOUTS = {
  ...MERGED_LAYOUTS,
  "more users than stamps of nanoseconds have room for": {
    timeUnit: "ns",
    scale: 1e6,
    start: 0,
    rows: 18_000,
    users: 4000,
  },
};

function specsOf(draw, { scale = 1, start = START }) {
  const pick = (...choices) => choices[draw(choices.length)];
  const rarely = (value) => pick(value, undefined, undefined, undefined);
  const time = (firstDay, days) => Math.floor((start + (firstDay + draw(days)) * DAY + draw(2) * HOUR) * scale);
  const common = () => ({
    steps: pick(
      ["view"],
      ["view", "cart"],
      ["view", "cart", "buy"],
      ["cart", "view", "search", "buy"],
      ["view", "never", "buy"],
      [{ event: ["view", "search"] }, { event: ["cart", "rare 7"] }, "buy"],
      [{ event: "view", where: "price > 0" }, { event: "view", where: "price = 0" }, "cart"],
      // A few rows match two steps.
      [{ event: "view", where: "price > 0.5" }, { event: "view", where: "price < 1.5 AND city = 'Oslo'" }, "buy"],
    ),
    window: pick("2m", "40m", "1d", "5d", "60d"),
    strictIncrease: rarely(true),
    from: rarely(time(0, 8)),
    to: rarely(time(9, 16)),
    asOf: rarely(time(9, 16)),
  });
  const trend = (attribution) => ({
    interval: pick("hour", "day", "week", "month"),
    timeZone: pick(...Object.keys(ZONE_HOURS)),
    attribution,
  });
  const breakdown = ({ steps }) => ({
    ...pick({ column: "city" }, { column: "anon" }, { column: "price" }, { expression: "CONCAT(anon, city)" }),
    step: pick(1, 1 + draw(steps.length)),
    attribution: "each",
    limit: 100,
  });
  return [
    () => ({ ...common(), unit: { session: pick("1m", "29m", "30m", "2d") }, trend: rarely(trend("chain")) }),
    () => ({ ...common(), trend: trend("each"), breakdown: rarely({ column: "city" }) }),
    (spec = common()) => ({ ...spec, breakdown: breakdown(spec), trend: rarely(trend(pick("each", "chain"))) }),
  ];
}

/** Gives the `store`, and a function that checks `count` funnels of each kind. */
export async function openQuickWays(layout) {
  const { store } = await openLayout(layout);
  const draw = randomIntegers(SEED);
  // A handle that caches nothing never has a merged run.
  const [uncached, caching] = [await open(store, { cacheBytes: 0 }), await open(store)];
  async function check(count) {
    const sessions = { steps: ["view", "buy"], window: "1d", unit: { session: "30m" } };
    const runsRead = async () => (await caching.funnel(sessions)).stats.runsRead;
    const [first, second] = [await runsRead(), await runsRead()];
    assert.ok(second < first, "the second funnel by sessions reads merged runs");
    for (const drawSpec of specsOf(draw, layout)) {
      for (let asked = 0; asked < count; asked++) {
        const spec = drawSpec();
        const expected = numbersOf(await caching.funnel({ ...spec, maxStepDuration: "100d" }));
        for (const dataset of spec.unit ? [caching, uncached] : [caching]) {
          assert.deepEqual(numbersOf(await dataset.funnel(spec)), expected, JSON.stringify(spec));
        }
        if (!spec.unit) continue;
        const filtered = caching.where("city = 'Oslo' OR price > 0");
        const ofPassing = numbersOf(await filtered.funnel({ ...spec, maxStepDuration: "100d" }));
        assert.deepEqual(numbersOf(await filtered.funnel(spec)), ofPassing, `filtered ${JSON.stringify(spec)}`);
      }
    }
  }
  return { store, check };
}

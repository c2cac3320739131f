// What the stored fixtures hold. Entries may be added at the end of a list, but never changed.

const STEPS = "event = 'view', event = 'cart', event = 'buy'";
const WINDOW = `ts, '2d', 3, ${STEPS}`;

/** Between them, these have every kind of state. */
export const QUERIES = [
  `SELECT FUNNEL_COUNT(STEPS(${STEPS}), CORRELATE_BY(user_id)) FROM t`,
  `SELECT FUNNEL_COUNT(STEPS(${STEPS}), CORRELATE_BY(city, size)) FROM t`,
  `SELECT FUNNEL_COUNT(STEPS(${STEPS}), CORRELATE_BY(user_id), SETTINGS('theta_sketch', 'nominalEntries=16')) FROM t`,
  `SELECT sumArrayLong(s) FROM (SELECT FunnelMatchStep(${WINDOW}, 'STRICT_ORDER', 'KEEP_ALL') s FROM t GROUP BY user_id)`,
  `SELECT city, FunnelEventsFunctionEval(${WINDOW}, 1, price) FROM t GROUP BY city`,
  "SELECT city, COUNT(DISTINCT user_id) FROM t GROUP BY city",
  "SELECT is_new, COUNT(*), SUM(size), AVG(price), MIN(code), MAX(ts) FROM t GROUP BY is_new",
  "SELECT * FROM t ORDER BY ts DESC LIMIT 20",
  { steps: ["view", "cart", "buy"], window: "2d", breakdown: "city", trend: { interval: "week" } },
];

export const COHORT = {
  name: "carts",
  spec: { steps: ["view", "cart"] },
  selection: { step: 2, outcome: "converted" },
};
export const BUILD_OPTIONS = { shards: 2, partition: "month", index: ["city"] };
export const BATCHES = 3;

function row(batch, n) {
  const user = batch * 15 + (n % 37);
  const time = Date.UTC(2026, 0, 28) + ((user % 5) * 24 + Math.floor(n / 37) * (1 + (user % 20))) * 3_600_000 + batch;
  const event = ["view", "cart", "buy", "view", "help"][(Math.floor(n / 37) + Number(user % 4 === 0)) % 5];
  const price = n % 3 === 0 ? "" : (n * 7.25) % 90;
  // The last batch widens `code` from integer to text.
  const code = batch === BATCHES - 1 ? `c${n % 4}` : n % 4;
  return [`u${user}`, time, event, ["Oslo", "Zürich", ""][user % 3], price, n % 6, n % 2 === 0, code].join();
}

export function batchFile(batch) {
  const rows = Array.from({ length: 200 }, (_, n) => row(batch, n));
  return new File([["user_id,ts,event,city,price,size,is_new,code", ...rows, ""].join("\n")], `batch${batch}.csv`);
}

/** A result without what may differ between two right runs. */
export function answerOf({ stats, warnings, missingShards, ...answer }) {
  return JSON.parse(JSON.stringify(answer));
}

export function ask(dataset, query, options) {
  return typeof query === "string" ? dataset.query(query, options) : dataset.funnel(query, options);
}

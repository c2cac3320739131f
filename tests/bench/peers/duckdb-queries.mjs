// DuckDB has no funnel function, so each query is spelled out: chains as ASOF joins, and strict order with LEAD.
import { shop } from "../support/shapes.mjs";

const STEPS = ["view_product", "add_to_cart", "begin_checkout", "purchase"];
const COUNTS = STEPS.map((_, step) => `count(*) FILTER (depth > ${step})`).join(", ");
const STEP_NUMBER = `CASE event_name ${STEPS.map((name, step) => `WHEN '${name}' THEN ${step + 1}`).join(" ")} ELSE 0 END`;

const isStep = (step) => `event_name = '${STEPS[step]}'`;
const later = (sql) => [1, 2, 3].map(sql);

/** `reached` has a condition for each step after the first. */
function depthOf(reached) {
  const stops = reached.map((condition, step) => `WHEN NOT coalesce(${condition}, false) THEN ${step + 1}`);
  return `CASE ${stops.join(" ")} ELSE ${STEPS.length} END`;
}

function depths({ keys = ["uid"], where = "true", entry = "true" }) {
  const rows = (step) => {
    const condition = `${isStep(step)} AND ${where} AND ${step === 0 ? entry : "true"}`;
    return `(SELECT ${keys}, ts FROM events WHERE ${condition}) AS s${step}`;
  };
  const joins = later((step) => {
    const sameKeys = keys.map((key) => `s${step}.${key} = s0.${key}`).join(" AND ");
    return `ASOF LEFT JOIN ${rows(step)} ON ${sameKeys} AND s${step - 1}.ts <= s${step}.ts`;
  });
  const depth = depthOf(later((step) => `s${step}.ts - s0.ts < ${shop.window}`));
  return `(SELECT ${keys.map((key) => `s0.${key}`)}, max(${depth}) AS depth FROM ${rows(0)} ${joins.join(" ")} GROUP BY ALL)`;
}

function setDepths() {
  const depth = depthOf(later((step) => `bool_or(${isStep(step)})`));
  const anyStep = STEPS.map((_, step) => isStep(step)).join(" OR ");
  return `(SELECT ${depth} AS depth FROM events WHERE ${anyStep} GROUP BY uid HAVING bool_or(${isStep(0)}))`;
}

function strictDepths() {
  const depth = depthOf(
    later((step) => `lead(step, ${step}) OVER w = ${step + 1} AND lead(ts, ${step}) OVER w - ts < ${shop.window}`),
  );
  const rows = `(SELECT uid, ts, ${STEP_NUMBER} AS step FROM events)`;
  const attempts = `(SELECT uid, step, ${depth} AS reach FROM ${rows} WINDOW w AS (PARTITION BY uid ORDER BY ts, step))`;
  return `(SELECT max(reach) AS depth FROM ${attempts} WHERE step = 1 GROUP BY uid)`;
}

export const QUERIES = {
  set: `SELECT ${COUNTS} FROM ${setDepths()}`,
  window: `SELECT ${COUNTS} FROM ${depths({})}`,
  filtered: `SELECT ${COUNTS} FROM ${depths({ where: "device = 'mobile' AND ts >= 1769212800000", entry: "price > 20" })}`,
  by_city: `SELECT city::TEXT, ${COUNTS} FROM ${depths({ keys: ["city", "uid"] })} GROUP BY city ORDER BY 1 LIMIT 1`,
  strict: `SELECT ${COUNTS} FROM ${strictDepths()}`,
  distinct: "SELECT city::TEXT, count(DISTINCT uid) AS users FROM events GROUP BY city ORDER BY users DESC LIMIT 1",
};

// A funnel by sessions beside ClickHouse, and the attribution "each" beside "chain".
import { requireSame, timeInWorkerMemory, withDataset } from "../support/answers.mjs";
import { fillMemoryTable, LAYOUTS, withTables } from "../support/clickhouse.mjs";
import { inLayout, literal, parseRows } from "../support/clickhouse-text.mjs";
import { duration, heading, paragraph, progress, ratio, table } from "../support/report.mjs";
import { product, shop } from "../support/shapes.mjs";
import { race } from "../support/timing.mjs";
import { hopefuls } from "../support/versus.mjs";

const GAP_MS = 1_800_000;
const WINDOW_MS = 86_400_000;

const WORKLOADS = [
  { shape: shop, steps: ["view_product", "add_to_cart", "begin_checkout", "purchase"], column: "city" },
  { shape: product, steps: ["Product", "Product Added", "Checkout Started"], column: "context.page.path" },
];

export async function run({ workspace: shopSized, runs }) {
  heading("Sessions and attribution");
  const sessions = [];
  const attributions = [];
  for (const workload of WORKLOADS) {
    const { shape } = workload;
    const workspace = shopSized.resized(Math.ceil(shopSized.events * (shape.share ?? 1)));
    const folder = await workspace.dataset(shape);
    await withDataset(folder, async (dataset) => {
      progress(`${shape.name}: attribution`);
      attributions.push(...(await playAttributions(workload, dataset, runs)));
      progress(`${shape.name}: sessions`);
      sessions.push(
        await withTables(workspace, shape, (clickhouse) =>
          playSessions(workload, { folder, dataset, clickhouse }, runs),
        ),
      );
    });
  }
  paragraph(`One thread each, warm, medians of ${runs} runs in turn. ClickHouse gives only the counts.`);
  table(sessions);
  table(attributions);
}

const countsOf = (report) => [report.steps.map(({ count }) => count)];

/** A row is one integer, its time and then its step. Both forms take the first row of each step in a session. */
function sessionQueries(steps) {
  const code = `transform(event_name, [${steps.map(literal)}], [${steps.map((_, index) => index + 1)}], 0)`;
  const sessions = `
    SELECT arraySort(groupArray(ts * 8 + ${code})) AS rows,
      arraySplit((x, d) -> d > ${GAP_MS}, arrayMap(x -> toUInt8(bitAnd(x, 7)), rows),
        arrayDifference(arrayMap(x -> bitShiftRight(x, 3), rows))) AS sessions
    FROM {table} GROUP BY uid`;
  const counts = (test) => steps.map((_, index) => `countIf(${test(index + 1)})`).join(", ");
  const places = steps.map((_, index) => {
    if (index === 0) return "indexOf(session, 1) AS at1";
    const next = `indexOf(arraySlice(session, at${index} + 1), ${index + 1})`;
    return `if(at${index} = 0 OR ${next} = 0, 0, at${index} + ${next}) AS at${index + 1}`;
  });
  const inOrder = (step) => literal(`%${[..."abcdefg".slice(0, step)].join("%")}%`);
  const letters = "arrayStringConcat(arrayMap(x -> char(96 + x), session))";
  return [
    `SELECT ${counts((step) => `at${step} > 0`)} FROM (SELECT ${places.join(", ")} FROM (${sessions}) ARRAY JOIN sessions AS session WHERE has(session, 1))`,
    `SELECT ${counts((step) => `word LIKE ${inOrder(step)}`)} FROM (SELECT ${letters} AS word FROM (${sessions}) ARRAY JOIN sessions AS session WHERE has(session, 1))`,
  ];
}

/** No session lasts as long as the window, so ClickHouse need not test that. */
async function playSessions({ shape, steps }, { folder, dataset, clickhouse }, runs) {
  fillMemoryTable(clickhouse);
  const spec = { steps, window: "365d", unit: { session: GAP_MS } };
  const expected = countsOf(await dataset.funnel(spec));
  const oursOn = (handle) => ({
    run: () => handle.funnel(spec, { precomputed: false }),
    check: (report) => requireSame("sessions", countsOf(report), expected),
  });
  const forms = sessionQueries(steps).flatMap((sql) => {
    return LAYOUTS.map((layout) => ({
      layout,
      run: () => clickhouse.execute(inLayout(sql, layout)),
      check: (lines) => requireSame("ClickHouse's sessions", parseRows(lines), expected),
    }));
  });
  const rivals = await hopefuls(forms);
  const [ms, ...theirs] = await race([oursOn(dataset), ...rivals], runs);
  const best = Math.min(...theirs);
  return {
    "By sessions": shape.name,
    edgefunnel: duration(ms),
    ClickHouse: duration(best),
    "Its best layout": rivals[theirs.indexOf(best)].layout.name,
    "Speed-up": ratio(best / ms),
    "In 64 MiB": duration(await timeInWorkerMemory(folder, oursOn, runs)),
  };
}

async function playAttributions({ shape, steps, column }, dataset, runs) {
  const parts = [
    ["by week", "trend", { interval: "week" }],
    ["by hour", "trend", { interval: "hour" }],
    [`by \`${column}\``, "breakdown", { column }],
  ];
  const rows = [];
  const expected = countsOf(await dataset.funnel({ steps, window: WINDOW_MS }));
  for (const [name, field, part] of parts) {
    const contenders = ["chain", "each"].map((attribution) => ({
      run: () =>
        dataset.funnel({ steps, window: WINDOW_MS, [field]: { ...part, attribution } }, { precomputed: false }),
      check: (report) => requireSame(`The total ${name}`, countsOf(report), expected),
    }));
    const [chain, each] = await race(contenders, runs);
    rows.push({
      Funnel: `${shape.name}, ${name}`,
      chain: duration(chain),
      each: duration(each),
      Ratio: ratio(each / chain),
    });
  }
  return rows;
}

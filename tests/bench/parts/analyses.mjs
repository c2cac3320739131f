// Retention and paths beside the quickest SQL that we know for them in ClickHouse.
import { requireSame, timeInWorkerMemory, withDataset } from "../support/answers.mjs";
import { fillMemoryTable, LAYOUTS, withTables } from "../support/clickhouse.mjs";
import { inLayout, literal, parseRows } from "../support/clickhouse-text.mjs";
import { duration, heading, paragraph, progress, ratio, table } from "../support/report.mjs";
import { product, shop } from "../support/shapes.mjs";
import { race } from "../support/timing.mjs";
import { hopefuls } from "../support/versus.mjs";

const WEEK_MS = 604_800_000;
/** Weeks are counted from here, so that 64 bits hold all those of a workload. */
const MONDAY = Date.UTC(2025, 11, 29);
const PERIODS = 8;
const DEPTH = 4;
const GAP_MS = 1_800_000;

const WORKLOADS = [
  { shape: shop, start: "view_product", comesBack: "purchase", anchor: "search" },
  { shape: product, start: "Signed Up", comesBack: "Order Completed", anchor: "Landing" },
];

export async function run({ workspace: shopSized, runs, wants }) {
  heading("Retention and paths");
  const rows = [];
  for (const workload of WORKLOADS) {
    const { shape } = workload;
    const workspace = shopSized.resized(Math.ceil(shopSized.events * (shape.share ?? 1)));
    const folder = await workspace.dataset(shape);
    await withDataset(folder, (dataset) => {
      return withTables(workspace, shape, async (clickhouse) => {
        rows.push(...(await playWorkload(workload, { folder, dataset, clickhouse }, { runs, wants })));
      });
    });
  }
  paragraph(
    `One thread each, warm, medians of ${runs} runs in turn. ClickHouse is timed on less work: it leaves out week 0 ` +
      "of retention, and the columns and links of paths. Slower queries check those.",
  );
  table(rows);
}

async function playWorkload({ shape, start, comesBack, anchor }, sides, { runs, wants }) {
  const { clickhouse } = sides;
  fillMemoryTable(clickhouse);
  const matches = [
    retentionMatch("retention_any", start),
    retentionMatch("retention_event", start, comesBack),
    pathsMatch("paths", anchor, clickhouse.rows("SELECT DISTINCT event_name FROM by_step ORDER BY 1").flat()),
  ];
  const rows = [];
  for (const match of matches.filter(({ name }) => wants(name))) {
    progress(`${shape.name}: ${match.name}`);
    rows.push({ Query: `\`${match.name}\`, ${shape.name}`, ...(await play(match, sides, runs)) });
  }
  return rows;
}

/** `timed` and `rest` each have ClickHouse's `sql`, and `rowsOf` to make its rows from our report. */
async function play({ name, spec, timed, rest }, { folder, dataset, clickhouse }, runs) {
  const report = await dataset.analyze(spec);
  requireSame(`The rest of ${name}`, rest.rowsOf(report), clickhouse.rows(inLayout(rest.sql, LAYOUTS[1])));
  const expected = timed.rowsOf(report);
  const oursOn = (handle) => ({
    run: () => handle.analyze(spec, { precomputed: false }),
    check: (again) => requireSame(name, timed.rowsOf(again), expected),
  });
  const inEachLayout = LAYOUTS.map((layout) => ({
    layout,
    run: () => clickhouse.execute(inLayout(timed.sql, layout)),
    check: (lines) => requireSame(`ClickHouse's ${name}`, parseRows(lines), expected),
  }));
  const rivals = await hopefuls(inEachLayout);
  const [ms, ...theirs] = await race([oursOn(dataset), ...rivals], runs);
  const best = Math.min(...theirs);
  return {
    edgefunnel: duration(ms),
    ClickHouse: duration(best),
    "Its best layout": rivals[theirs.indexOf(best)].layout.name,
    "Speed-up": ratio(best / ms),
    "In 64 MiB": duration(await timeInWorkerMemory(folder, oursOn, runs)),
  };
}

/** One pass, with a bit for each week in which a user returned. It needs no array and no join. */
function retentionMatch(name, start, comesBack) {
  const weekOf = (time) => `intDiv(${time} - ${MONDAY}, ${WEEK_MS})`;
  const [starts, returns] = [start, comesBack].map((event) => event && `event_name = ${literal(event)}`);
  const usersWith = (aggregate) => `
    SELECT minIf(ts, ${starts}) AS entered, ${weekOf("entered")} AS week, ${aggregate}
    FROM {table} ${returns ? `WHERE event_name IN (${literal(start)}, ${literal(comesBack)})` : ""}
    GROUP BY uid HAVING entered > 0`;
  const ofReturns = (aggregate, value) => (returns ? `${aggregate}If(${value}, ${returns})` : `${aggregate}(${value})`);
  const weeks = `${ofReturns("groupBitOr", `bitShiftLeft(toUInt64(1), ${weekOf("ts")})`)} AS weeks`;
  const later = Array.from({ length: PERIODS - 1 }, (_, n) => `sum(bitTest(weeks, week + ${n + 1}))`);
  const sameWeek = `arrayExists(t -> t > entered AND ${weekOf("t")} = week, ${ofReturns("groupArray", "ts")}) AS same`;
  const byCohort = (select, users) => {
    return `SELECT ${MONDAY} + week * ${WEEK_MS}, ${select} FROM (${users}) GROUP BY week ORDER BY week`;
  };
  return {
    name,
    spec: { analysis: "retention", start, return: comesBack, interval: "week", periods: PERIODS },
    timed: {
      sql: byCohort(`count(), ${later.join(", ")}`, usersWith(weeks)),
      rowsOf: ({ cohorts }) => cohorts.map((cohort) => [cohort.start, cohort.size, ...cohort.returned.slice(1)]),
    },
    rest: {
      sql: byCohort("sum(same)", usersWith(sameWeek)),
      rowsOf: ({ cohorts }) => cohorts.map((cohort) => [cohort.start, cohort.returned[0]]),
    },
  };
}

/** A row is one integer, its time and then its name's rank, which sorts several times quicker than a tuple. */
function pathsMatch(name, anchor, names) {
  const codeOf = (value) => names.indexOf(value) + 1;
  const code = `transform(event_name, [${names.map(literal)}], [${names.map(codeOf)}], 0)`;
  const paths = `
    SELECT minIf(row, code = ${codeOf(anchor)}) AS anchor,
      arraySort(arrayFilter(x -> x >= anchor, groupArray(row))) AS later,
      arrayFirstIndex(d -> d > ${GAP_MS}, arrayDifference(arrayMap(x -> bitShiftRight(x, 8), later))) AS gap,
      arraySlice(later, 1, if(gap = 0, toInt64(length(later)), gap - 1)) AS session,
      arraySlice(arrayCompact(arrayMap(x -> toUInt8(x), session)), 2, ${DEPTH}) AS path
    FROM (SELECT uid, ${code} AS code, ts * 256 + code AS row FROM {table}) GROUP BY uid HAVING anchor > 0`;
  return {
    name,
    spec: { analysis: "paths", anchor, depth: DEPTH },
    timed: {
      sql: `SELECT path, count() FROM (${paths}) GROUP BY path ORDER BY 2 DESC, arrayPushBack(path, 255) LIMIT 10`,
      rowsOf: (report) => report.paths.map(({ values, count }) => [values.map(codeOf), count]),
    },
    rest: {
      sql: `SELECT place, code, count() FROM (${paths}) ARRAY JOIN path AS code, arrayEnumerate(path) AS place
        GROUP BY place, code ORDER BY place, 3 DESC, code LIMIT 5 BY place`,
      rowsOf: ({ columns }) => {
        const shown = (nodes) => nodes.filter(({ kind }) => kind === "value");
        return columns.flatMap((nodes, at) => shown(nodes).map(({ value, count }) => [at + 1, codeOf(value), count]));
      },
    },
  };
}

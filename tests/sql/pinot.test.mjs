// The forms that funnel queries take in Pinot's manual and its own tests, beyond those in tests/fixtures/cases.
import { openCsv } from "../support/dataset.mjs";
import { testRows } from "./support.mjs";

const dataset = await openCsv(`userId,timestamp,url
u1,2026-05-01 09:00:00.000,/home
u1,2026-05-01 09:00:00.010,/item
u1,2026-05-01 09:00:00.040,/pay
u2,2026-05-02 09:00:00.000,/home
u2,2026-05-02 09:00:00.500,/item
u3,2026-05-02 10:00:00.000,/pay
`);

const STEPS = "url = '/home', url = '/item', url = '/pay'";
const FUNNEL = `timestamp, '1000', 3, ${STEPS}`;
const FIRST = Date.parse("2026-05-01T09:00Z");

testRows(dataset, [
  [`select FUNNEL_COUNT(STEPS(${STEPS}), CORRELATED_BY(userId)) AS counts from user_log`, [[[2, 2, 1]]]],
  [
    `SELECT dateTrunc('day', timestamp) AS ts, FUNNEL_COUNT(STEPS(${STEPS}), CORRELATE_BY(userId)) as counts
     FROM user_log WHERE url in ('/home', '/item', '/pay') GROUP BY 1`,
    [
      [Date.parse("2026-05-01"), [1, 1, 1]],
      [Date.parse("2026-05-02"), [1, 1, 0]],
    ],
  ],
  [
    `SELECT /*+ aggOptions(is_skip_leaf_stage_group_by='true') */userId,
     arraySumInt(funnelMatchStep(${FUNNEL}, 'strict_increase' )) FROM t GROUP BY userId ORDER BY userId LIMIT 2`,
    [
      ["u1", 3],
      ["u2", 2],
    ],
  ],
  [
    `SELECT userId, funnelStepDurationStats(${FUNNEL}, 'durationFunctions=avg,percentile95') AS stats
     FROM t GROUP BY userId HAVING arrayLength(stats) > 0 ORDER BY userId`,
    [["u1", [10, 10, 30, 30, 0, 0]]],
  ],
  [
    `WITH durations AS (
       SELECT userId, funnelStepDurationStats(${FUNNEL}, 'durationFunctions=count,median') as stats FROM t GROUP BY userId)
     SELECT sum(arrayElementAtDouble(stats, 1)), AVG(arrayElementAtDouble(stats, 4)) FROM durations
     OPTION(useMultistageEngine=true, numGroupsLimit=2000000)`,
    [[2, 10]],
  ],
  [
    `SELECT funnelEventsFunctionEval(${FUNNEL}, 2, timestamp, url) FROM t GROUP BY userId ORDER BY userId LIMIT 2`,
    [[["1, 6", `${FIRST}`, "/home", `${FIRST + 10}`, "/item", `${FIRST + 40}`, "/pay"]], [["0"]]],
  ],
]);

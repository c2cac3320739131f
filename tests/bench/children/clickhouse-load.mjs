// ClickHouse loads the CSV as it is, with text ids. Merging its parts is off the clock, and counts only for the size.
import { serveParent, usage } from "../support/child.mjs";
import { withClickHouse } from "../support/clickhouse.mjs";
import { csvTable, structureOf } from "../support/clickhouse-text.mjs";
import { shop } from "../support/shapes.mjs";
import { timed } from "../support/timing.mjs";

await serveParent(({ csv, out }) =>
  withClickHouse(out, async ({ execute, rows }) => {
    execute(`CREATE TABLE events (user_id String, ${structureOf(shop)}) ORDER BY (event_name, user_id, ts)`);
    execute("SYSTEM STOP MERGES events");
    const { ms } = await timed(() => execute(`INSERT INTO events SELECT * FROM ${csvTable(shop, csv)}`));
    const used = usage();
    execute("SYSTEM START MERGES events");
    execute("OPTIMIZE TABLE events FINAL");
    const [totals] = rows("SELECT sum(rows), sum(bytes_on_disk) FROM system.parts WHERE active AND table = 'events'");
    return { ms, rows: totals[0], bytes: totals[1], ...used };
  }),
);

#include "support/sample.h"

#include "support/writing.h"

enum {
  ROWS = 420,
  USERS = 24,
  WRITES = 2,
  SUBPAGE_BYTES = 16
};

#define STEPS "event = 'view', event = 'cart', event = 'buy'"
#define FUNNEL "{steps:[{event:[`view`]},{event:[`cart`,`help`],where:`price > 1 OR flag`},{event:[`buy`]}],"

// Inputs that the fuzzers found name these by index, so add new ones at the end.
const char *const SAMPLE_QUERIES[] = {
    "SELECT * FROM events",
    "SELECT user, ts, n FROM events WHERE user IN ('u1', 'u2') AND city IS NOT NULL ORDER BY n DESC LIMIT 5 OFFSET 1",
    "SELECT city, COUNT(*), COUNT(price), SUM(n % 100), AVG(price), MIN(event), MAX(ts) FROM events GROUP BY city "
    "HAVING COUNT(*) > 1",
    "SELECT city, COUNT(DISTINCT user) AS users FROM events GROUP BY city ORDER BY users DESC",
    "SELECT COUNT(DISTINCT price), DISTINCTCOUNT(city) FROM events WHERE ts BETWEEN 1000 AND '1970-01-01 00:00:40' "
    "AND NOT flag OR city LIKE 'b%'",
    "SELECT DATETRUNC('minute', ts), CASE WHEN price > 2.5 THEN 'dear' ELSE city END, SUM(price * 2 - 1) FROM events "
    "WHERE user <> 'u3' GROUP BY 1, 2",
    "SELECT FUNNEL_COUNT(STEPS(" STEPS "), CORRELATE_BY(user)) FROM events WHERE city = 'bern'",
    "SELECT flag, FUNNEL_COUNT(STEPS(" STEPS "), CORRELATE_BY(city, price), SETTINGS('set')) FROM events GROUP BY flag",
    "SELECT FUNNEL_COUNT(STEPS(" STEPS
    "), CORRELATE_BY(user), SETTINGS('theta_sketch', 'nominalEntries=16')) FROM events",
    "SELECT FUNNEL_COUNT(STEPS(" STEPS "), CORRELATE_BY(user), SETTINGS('partitioned', 'sorted')) FROM events",
    "WITH t AS (SELECT FunnelMatchStep(ts, '20s', 3, " STEPS ") AS s FROM events GROUP BY user) "
    "SELECT sumArrayLong(s) FROM t",
    "SELECT user, FunnelMaxStep(ts, 30000, 3, " STEPS ", 'STRICT_ORDER', 'KEEP_ALL') FROM events GROUP BY user",
    "SELECT city, sumArrayLong(s) FROM (SELECT city, FunnelMatchStep(ts, INTERVAL '1' MINUTE, 2, event = 'view' AND "
    "price > 1, flag) AS s FROM events GROUP BY city, user) GROUP BY city",
    "SELECT city, FunnelCompleteCount(ts, 9000, 3, " STEPS
    ", 'mode=STRICT_DEDUPLICATION, STRICT_INCREASE') FROM events "
    "GROUP BY city",
    "SELECT user, arrayElementAtDouble(FunnelStepDurationStats(ts, '1h', 3, " STEPS ", 'maxStepDuration=20000', "
    "'durationFunctions=avg,count,median,percentile95'), 1) FROM events GROUP BY user",
    "SET a=1; SELECT FunnelEventsFunctionEval(ts, 50000, 2, n < 0, event = 'buy', 2, user, \"price\") FROM events "
    "GROUP BY user -- end",
    FUNNEL "window:`30s`,breakdown:{column:`city`,step:2,limit:2},trend:{interval:`hour`,timeZone:`Africa/Lagos`}}",
    FUNNEL "window:20000,where:`city <> 'oslo'`,from:5000,to:`1970-01-01T00:01:00Z`,asOf:80000,order:`strict`,"
           "count:`attempts`}",
    FUNNEL "window:`30s`,maxStepDuration:`15s`,strictIncrease:true,exclude:[{event:[`help`],after:1,before:3}],"
           "holdConstant:[`flag`],breakdown:{column:`price`,step:1},users:{excluded:true,keys:[`u1`]}}",
    "{steps:[{event:[`view`]},{event:[`view`]},{event:[`buy`]}],window:`30s`,order:`any`,holdConstant:[`city`],"
    "count:`attempts`}",
    FUNNEL
    "window:`30s`}"
    "{name:`chains`,nextAfter:1,sql:`SELECT user, depth, pending, start, next_event FROM chains WHERE depth >= ?`,"
    "params:[1]}",
    FUNNEL "window:`30s`,users:{keys:[`u2`,`u3`]}}{name:`events`,sql:`SELECT * FROM events`}",
    FUNNEL "window:`30s`,order:`strict`,breakdown:{column:`city`,step:1}}",
    FUNNEL "window:`30s`,breakdown:{column:`city`,step:1,limit:1},step:1,bucket:{kind:`other`}}",
    FUNNEL "window:`30s`,breakdown:{column:`city`,step:1},trend:{interval:`day`},step:2,period:0,"
           "bucket:{kind:`value`,value:`bern`}}",
    FUNNEL "window:`30s`,timeZone:`Africa/Lagos`,from:`-1h`,breakdown:{column:`city`,step:2,attribution:`each`},"
           "trend:{interval:`hour`,attribution:`each`}}",
    FUNNEL "window:`30s`,unit:{session:`10s`}}",
    FUNNEL "window:`30s`,where:`n > 0`,unit:{session:`10s`},breakdown:{expression:`n + 1`,step:1,attribution:`last`}}",
    FUNNEL "window:`30s`,unit:{column:`city`},breakdown:{column:[`flag`,`price`],step:2,attribution:`each`}}",
    "{steps:[{event:[`view`],firstTime:true},{event:[`help`],optional:true,sum:`n`},{event:[`buy`],within:`20s`,"
    "sum:`price`}],window:`30s`,experiment:{column:`flag`},breakdown:{column:`city`,step:1,attribution:`first`}}",
    FUNNEL "window:`30s`,unit:{sessionColumn:`city`},breakdown:{column:`flag`,step:1},trend:{interval:`day`},"
           "part:{value:[true],period:0}}{name:`events`,sql:`SELECT * FROM events`}",
    FUNNEL "window:`30s`,unit:{column:`city`}}{name:`members`,accounts:[`bern`],sql:`SELECT account FROM members`}",
    "SELECT * FROM events WHERE user = 'u4' AND (tag LIKE 'A-%' OR tag IN ('a-0c39', 'page/14') OR tag > 'page/2')",
    "WITH 9000 AS w SELECT l, count(), uniq(user) FROM (SELECT user, windowFunnel(w, 'strict_once')(ts, " STEPS ") l, "
    "window_funnel(9, ts, 3, [flag, n > 0]) AS m, sequenceCount('(?1)(?t<900).*(?2)')(ts, flag, n < 0) c FROM events "
    "FINAL PREWHERE flag IS NOT TRUE OR n IN [1, 2] GROUP BY ALL) WHERE m + c > 0 GROUP BY l SETTINGS a = 1 FORMAT CSV",
    "SELECT sum(r[2]), count() FROM (SELECT city, retention(" STEPS
    ") r FROM events GROUP BY (city, user)) GROUP BY city",
    "SELECT argMaxIf(city, price, flag), quantiles(0.1, 1)(price), PERCENTILE90(n), array_agg(event ORDER BY n DESC), "
    "retention([flag, n::BIGINT > 0]), bitmap_to_base64(bitmap_and(bitmap_agg(n), base64_to_bitmap('AQEAAAA='))) "
    "FROM events",
    "SELECT t, intersect_count(to_bitmap(user), event, 'view', 'buy'), topK(2)(arraySum(x -> x > n ? 1 : 2, range(3))) "
    "FROM events ARRAY JOIN arraySlice([city, event], -2) AS t GROUP BY t",
    "{analysis:`retention`,start:{event:[`cart`]},interval:`week`,periods:3,timeZone:`Africa/Lagos`,"
    "breakdown:{column:[`city`,`flag`],limit:2}}",
    "{analysis:`retention`,start:{where:`price > 1`},return:{event:[`buy`]},interval:`day`,periods:70,entry:`each`,"
    "clock:`rolling`,mode:`onOrAfter`,from:5000,to:70000,breakdown:{column:`price`}}"
    "{name:`entries`,period:0,sql:`SELECT user, time, start, returned, ended, value FROM entries`}",
    "{analysis:`paths`,anchor:{event:[`cart`]},depth:3,gap:`10s`,limit:2,pathLimit:3,hide:[`help`],where:`n IS NULL`}",
    "{analysis:`paths`,funnel:" FUNNEL "window:`30s`,breakdown:{column:`city`,step:1}},selection:{step:2,"
    "outcome:`dropped`,bucket:{kind:`value`,value:[`bern`]},timeToConvert:{after:1,to:20000}},direction:`before`,"
    "by:`price > 2`,collapse:false,depth:2,gap:9000,limit:5,pathLimit:5}"
    "{name:`paths`,sql:`SELECT user, time, name0, name1 FROM paths`}",
    "{analysis:`paths`,funnel:{steps:[{event:[`view`],firstTime:true},{event:[`help`],optional:true},{event:[`cart`]}],"
    "window:`30s`},selection:{step:3},depth:2,gap:9000,limit:5,pathLimit:5}",
    "{analysis:`drivers`,steps:[{event:[`view`],firstTime:true},{event:[`help`],optional:true},{event:[`cart`]}],"
    "window:`20s`,step:1}",
    FUNNEL "analysis:`drivers`,window:`20s`,step:1,lookback:`9s`,columns:[`city`,`n`],own:{event:[`view`]},"
           "exclude:[{event:[`help`],after:1,before:3}],holdConstant:[`flag`]}",
    FUNNEL "analysis:`drivers`,window:`20s`,step:2,columns:[`city`]}"
           "{name:`anchors`,event:`help`,column:0,sql:`SELECT user, time, converted, has_event, value FROM anchors`}",
    "SELECT toStartOfWeek(ts, 1, 'Africa/Lagos') + n % 9, formatDateTime(ts + INTERVAL 1 MONTH, '%F %T %V %z'), "
    "dateDiff('hour', ts, now()), age('month', toDate(n % 999), ts) FROM events WHERE toDateTime(ts) BETWEEN '1970-1-1 "
    "0:00:05' AND today() AND toEpochSeconds(ts) NOT IN (7, 9)",
    "SELECT DATETIMECONVERT(ts, '1:MILLISECONDS:EPOCH', '1:DAYS:SIMPLE_DATE_FORMAT:yyyy-MM-dd HH:mm:ss "
    "tz(Africa/Lagos)', '5:SECONDS'), fromDateTime(concat('3 Feb 2', n % 9), 'd MMM yy'), round(ts, 7), substr(city, "
    "1, 3) FROM events WHERE ts > ago('P30000DT1.5S')",
    "SELECT upperUTF8(lpad(substring(city, -3, n), 9, 'é-')), splitByChar('e', event), substring_index(trim(tag, 'a'), "
    "'b', -1), replaceRegexpAll(city, 'e', '\\0\\1'), extractAll(city, ''), toUInt8OrZero(tag), round(price, -1), "
    "pow(price, 2) FROM events WHERE city ILIKE 'B%' OR match(event, 'ie')",
    "SELECT domain(u), path(u), extractURLParameter(u, 'a'), parse_url(u, 'HOST'), decodeURLComponent(u), "
    "JSONExtractRaw(j, 'a', -1), get_json_string(j, '$.a[0]'), JSONLength(j) FROM (SELECT 'http://me@' || city || "
    "'.ch:80/%41?a=' || n || '#f' AS u, '{\"a\": [\"\\ud83d\\ude00' || event || '\", {\"b\": -1.5e3, \"c\": null}]}' "
    "AS j FROM events)",
    "{analysis:`paths`,funnel:" FUNNEL "window:`30s`,breakdown:{column:`city`,step:1,limit:1}},selection:{step:1,"
    "bucket:{kind:`other`}},depth:2,gap:`1m`,limit:2,pathLimit:3}",
    "SET dialect = 'clickhouse'; SELECT sum(r[1]), sum(r[2]) FROM (SELECT retention(ts > 9000, ts > 30000) r "
    "FROM events GROUP BY user)",
};

const uint32_t SAMPLE_QUERY_COUNT = EF_COUNT_OF(SAMPLE_QUERIES);

static uint32_t draw(uint32_t row, uint32_t field, uint32_t end) {
  return ef_hash_range(ef_hash(ef_string(""), row * 8 + field), end);
}

static void put_row(ef_buffer *rows, uint32_t row) {
  static const char *const rare_events[] = {"cart", "cart", "buy", "buy", "help", ""};
  static const char *const cities[] = {"bern", "bonn", "oslo", ""};
  static const char *const flags[] = {"true", "false", ""};
  const char *event = draw(row, 0, 3) > 0 ? "view" : rare_events[draw(row, 1, EF_COUNT_OF(rare_events))];
  ef_put_format(rows, "u%u,%u,%s,%s,", draw(row, 2, USERS), draw(row, 3, 90) * 1000, event, cities[draw(row, 4, 4)]);
  if (row % 3 == 0) ef_put_format(rows, "%u.25", draw(row, 5, 8));
  ef_put_format(rows, ",%s,", flags[draw(row, 6, 3)]);
  if (row % 5 == 0) ef_put_format(rows, "%lld", ((long long)draw(row, 7, 1000) - 500) * 1000000007);
  ef_put_u8(rows, ',');
  if (row % 21 == 0) ef_put_format(rows, "a-%04x", row * 149);
  if (row % 21 == 7) ef_put_format(rows, "A-%04X", row * 149);
  if (row % 21 == 14) ef_put_format(rows, "page/%u", row);
  if (row % 210 == 1) ef_put_format(rows, "%u/again/again/again/again/again/again", row);
  ef_put_u8(rows, '\n');
}

static ef_bytes some_rows(ef_arena *arena, uint32_t first, uint32_t end) {
  ef_buffer rows = {.arena = arena};
  for (uint32_t row = first; row < end; row++) put_row(&rows, row);
  return ef_buffer_bytes(&rows);
}

ef_bytes sample_rows(ef_arena *arena) {
  return some_rows(arena, 0, ROWS);
}

static void write_in_a_race(host *self) {
  static const uint32_t bounds[WRITES + 1] = {0, 20, ROWS};
  for (uint32_t shard = 0; shard < self->schema.shard_count; shard++) {
    pending_write writes[WRITES];
    for (uint32_t i = 0; i < WRITES; i++) {
      ef_sorter *sorter = sort_rows(self, some_rows(&self->arena, bounds[i], bounds[i + 1]));
      writes[i] = begin_write(self, take_buckets(self, sorter), shard);
    }
    for (uint32_t i = 0; i < WRITES; i++) commit_write(self, &writes[i]);
  }
}

host *sample_new(sample_layout layout) {
  const char *columns =
      layout == SAMPLE_PLAIN
          ? "user:text,ts:integer,event:text,city:text,price:float,flag:boolean,n:integer,tag:text"
          : "user:text,ts:integer,event:text,city:text:indexed,price:float,flag:boolean:indexed,n:integer,tag:text";
  host *self = host_new(columns, layout == SAMPLE_SCATTERED ? 2 : 1);
  if (layout == SAMPLE_DIVIDED) host_divide_pages(self, SUBPAGE_BYTES);
  if (layout == SAMPLE_SCATTERED) {
    write_in_a_race(self);
  } else {
    append_rows(self, sample_rows(&self->arena));
  }
  return self;
}

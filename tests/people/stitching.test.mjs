import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { describe, test } from "node:test";
import { memoryStore, open } from "edgefunnel";
import { append, build, compact, deleteUser, expire, stitch, sweep, verify } from "edgefunnel/write";
import { readSnapshot } from "../../dist/manifest/snapshot.js";
import { csvFile } from "../support/dataset.mjs";
import { ask, keysOf, losingTo, orphansOf, refuses, START } from "../write/support.mjs";
import { assertMatches, People } from "./reference.mjs";

const IDS = { user: "user_id", anonymous: "anon" };

/** From rows such as "a,U,2": the anonymous id, the user id and the second. */
function rowsOf(...texts) {
  return texts.map((text) => {
    const [anon, user_id, second] = text.split(",");
    const n = Number(second);
    return {
      anon: anon || null,
      user_id: user_id || null,
      ts: START + 1000 * n,
      event_name: user_id ? "buy" : "view",
      n,
    };
  });
}

async function stitched(rows, options = {}) {
  const store = memoryStore();
  await build([rows], store, { ...IDS, shards: 4, ...options });
  return store;
}

async function personsOf(store, user = "user_id") {
  return (await ask(store, `SELECT "${user}" FROM events ORDER BY n`)).flat().join(" ");
}

describe("the examples of the manual", () => {
  const EXAMPLES = {
    "U U U U U": ["a,,1", "a,U,2", ",U,3", "b,,4", "b,U,5"],
    "U U V U": ["a,,1", "a,U,2", "a,V,3", "a,,4"],
    "U V": ["a,U,1", "U,V,2"],
    "V V": ["U,V,1", "a,U,2"],
    "a b": ["a,null,1", "b,null,2"],
  };
  for (const [persons, texts] of Object.entries(EXAMPLES)) {
    test(texts.join(" "), async () => {
      const rows = rowsOf(...texts);
      assert.equal(await personsOf(await stitched(rows)), persons);
      for (const order of [rows, rows.toReversed()]) {
        const store = memoryStore();
        for (const row of order) await append([[row]], store, { ...IDS, create: true, shards: 4 });
        assert.equal(await personsOf(store), persons);
      }
    });
  }
});

test("a write says what it linked, passed over and moved, and info tells persons from ids", async () => {
  const store = await stitched(rowsOf("a,,1", "a,,2", "b,,3"));
  const { stitching } = await append([rowsOf("a,U,4", "a,U,5", "a,V,6")], store);
  assert.deepEqual(stitching, { links: 1, passedOverLinks: 1, movedRows: 2 });
  const described = async () => {
    const { users, identity } = await (await open(store)).info();
    return { users, ...identity };
  };
  const expected = { users: 3, ids: 4, userId: "original.user_id", anonymousId: "anon" };
  assert.deepEqual(await described(), expected);
  await compact(store, { shards: 2 });
  assert.deepEqual(await described(), expected);
});

test("a late link with an earlier time takes rows from a person", async () => {
  const store = await stitched(rowsOf("a,,2", "a,U,3"));
  const { stitching } = await append([], store, { links: [csvFile("from,to\na,V\n")] });
  assert.deepEqual(stitching, { links: 1, passedOverLinks: 0, movedRows: 2 });
  assert.equal(await personsOf(store), "V U");
});

test("every placeholder is no id, in any case and among blanks", async () => {
  const words = ["null", "None", "NIL", "undefined", "NaN", "N/A", "\\N", "Anonymous", "unknown", " guest\t", "", " "];
  const placeholders = [...words, "[object Object]", "00000000-0000-0000-0000-000000000000", "Nobody"];
  const ids = ["nulls", "0", `${" ".repeat(1_000_000)}x`];
  const rows = [...placeholders, ...ids].map((user_id, n) => ({ user_id, anon: `a${n}`, ts: START, n }));
  const persons = await ask(await stitched(rows, { null: "nobody" }), "SELECT user_id FROM events ORDER BY n");
  assert.deepEqual(persons.flat(), [...placeholders.map((_, n) => `a${n}`), ...ids]);
});

test("a timeline that is read selectively leaves masked rows out", async () => {
  const url = (n) => `https://shop.example/${createHash("sha512").update(String(n)).digest("base64")}`;
  const rows = Array.from({ length: 30_000 }, (_, n) => ({
    anon: `a${n % 3000}`,
    ts: START + n,
    event_name: "view",
    url: url(n),
  }));
  const store = await stitched(rows, { shards: 1 });
  await append([], store, { links: [[{ from: "a7", to: "a8" }]] });
  const dataset = await open(store);
  const { timeline, stats } = await dataset.explainUser({ steps: ["view"] }, "a7");
  const expected = rows.filter(({ anon }) => anon === "a7" || anon === "a8").map((row) => row.url);
  assert.deepEqual(
    timeline.map(({ properties }) => properties.url),
    expected,
  );
  assert.deepEqual((await dataset.query("SELECT url FROM events WHERE user_id = 'a7'")).rows, []);
  assert.ok(stats.bytesRead < (await dataset.info()).bytes / 2);
});

test("expiring keeps the links", async () => {
  const store = await stitched(rowsOf("a,U,1", "b,,5"));
  await expire(store, new Date(START + 2000));
  await append([rowsOf("a,,6")], store);
  assert.equal(await personsOf(store), "b U");
});

test("a link to text widens a user column of integers", async () => {
  const store = await stitched(rowsOf("1,,1", "2,3,2"));
  await append([], store, { links: [[{ from: 1, to: "007" }]] });
  assert.deepEqual(await ask(store, "SELECT user_id FROM events ORDER BY n"), [["007"], ["3"]]);
});

test("a timeline is found by any id, and shows own ids and links", async () => {
  const store = await stitched(rowsOf("a,,1", "a,U,2", "b,,3"), { links: [[{ from: "b", to: "U" }]] });
  const dataset = await open(store);
  for (const id of ["a", "b", "U"]) {
    const { person, timeline, depth } = await dataset.explainUser({ steps: ["view", "buy"] }, id);
    const links = [
      { from: "b", to: "U", time: null },
      { from: "a", to: "U", time: START + 2000 },
    ];
    assert.deepEqual([person, timeline.map((row) => row.id), depth], [{ key: "U", links }, ["a", "U", "b"], 2]);
  }
});

describe("stored states", () => {
  const SQL = "SELECT FUNNEL_COUNT(STEPS(event_name = 'view', event_name = 'buy'), CORRELATE_BY(user_id)) FROM events";
  const visitors = rowsOf(...Array.from({ length: 20 }, (_, n) => [`a${n},,${n}`, `,U${n},${n + 20}`]).flat());
  const links = [Array.from({ length: 5 }, (_, n) => ({ from: `a${n}`, to: `U${n}` }))];

  test("that were precomputed do not answer for the shards that a link changes", async () => {
    const store = await stitched(visitors);
    await (await open(store)).precompute(SQL);
    await append([], store, { links });
    assert.deepEqual(await ask(store, SQL), [[[20, 5]]]);
  });

  test("from before a link are refused", async () => {
    const store = await stitched(visitors);
    const { state } = await (await open(store)).partial(SQL);
    await append([], store, { links });
    await assert.rejects((await open(store)).merge(SQL, [state]), { code: "state" });
  });
});

test("a writer that dies at any of its writes leaves the old persons or the new", async () => {
  const [first, second] = [rowsOf("a,,1", "b,,2", "c,W,3"), rowsOf("a,U,4", "b,U,5", "c,V,0")];
  for (let survived = 0, hasLanded = false; !hasLanded; survived++) {
    const store = await stitched(first);
    let writes = 0;
    const die = () => Promise.reject(new Error("killed"));
    // A dead writer cleans nothing up.
    const dying = { ...store, delete: die, write: (...given) => (writes++ < survived ? store.write(...given) : die()) };
    hasLanded = await append([second], dying).then(Boolean, () => false);
    await assertMatches(store, new People().append(first).append(hasLanded ? second : []));
    await sweep(store, { graceMs: 0 });
    assert.deepEqual(await orphansOf(store), []);
    await verify(store);
  }
});

test("resharding starts again when a link moves rows meanwhile", async () => {
  const store = await stitched(rowsOf("a,,1", "b,,2"));
  await compact(
    losingTo(store, () => append([rowsOf("a,U,3")], store)),
    { shards: 2 },
  );
  assert.equal(await personsOf(store), "U b U");
});

test("deleting a person leaves none of their ids in any object", async () => {
  const message = (n, fields) => ({
    messageId: `m${n}`,
    timestamp: new Date(START + n),
    type: "track",
    event: "e",
    n,
    ...fields,
  });
  const others = Array.from({ length: 30 }, (_, n) => message(100 + n, { anonymousId: `other${n}` }));
  const store = memoryStore();
  await build([[message(1, { anonymousId: "Xphone" }), message(2, { anonymousId: "Ylaptop" }), ...others]], store, {
    from: "segment",
    shards: 2,
  });
  await append([[message(3, { anonymousId: "Xphone", userId: "Zalice" })]], store);
  await append([[message(4, { type: "alias", previousId: "Ylaptop", userId: "Zalice" })]], store);
  await append(
    [
      [
        message(5, { anonymousId: "Xphone", userId: "bob" }),
        message(6, { type: "alias", previousId: "Zalice", userId: "bob" }),
      ],
    ],
    store,
  );
  const dataset = await open(store);
  await dataset.saveCohort("everyone", { steps: ["e"] }, { step: 1 });
  await dataset.precompute("SELECT anonymousId, COUNT(*) FROM events GROUP BY 1");

  // Each id starts with a letter of its own, so that front coding leaves it whole.
  const holders = async () => {
    const objects = await Promise.all(
      (await keysOf(store)).map(async (key) => [key, Buffer.from((await store.read(key)).bytes)]),
    );
    return objects
      .filter(([, bytes]) => ["Xphone", "Ylaptop", "Zalice"].some((id) => bytes.includes(id)))
      .map(([key]) => key.slice(-3));
  };
  await sweep(store, { graceMs: 0 });
  assert.deepEqual([...new Set(await holders())].sort(), ["efl", "efq", "efs", "efu"]);
  const { removedRows, ids } = await deleteUser(store, "Ylaptop");
  assert.deepEqual([removedRows, ids.toSorted()], [4, ["Xphone", "Ylaptop", "Zalice"]]);
  await sweep(store, { graceMs: 0 });
  assert.deepEqual(await holders(), []);
  const rows = await ask(store, "SELECT * FROM events");
  assert.deepEqual([rows.length, /Xphone|Ylaptop|Zalice/.test(JSON.stringify(rows))], [32, false]);
  const { users, identity } = await (await open(store)).info();
  assert.deepEqual([users, identity.ids], [31, 31]);
});

test("deleting a person erases the device id that PostHog repeats in the rows of the device's next user", async () => {
  const event = (n, name, distinct_id, properties) => ({
    uuid: `${n}`,
    timestamp: new Date(START + n).toISOString(),
    event: name,
    distinct_id,
    properties: { $device_id: "phone", ...properties },
  });
  const events = [
    event(1, "e", "phone"),
    event(2, "$identify", "alice", { $anon_distinct_id: "phone" }),
    event(3, "e", "bob"),
    event(4, "e", "bob", { $device_id: "laptop" }),
  ];
  const store = memoryStore();
  await build([events], store, { from: "posthog" });
  assert.equal((await deleteUser(store, "alice")).removedRows, 2);
  assert.deepEqual(await ask(store, 'SELECT distinct_id, "properties.$device_id" FROM events ORDER BY timestamp'), [
    ["bob", null],
    ["bob", "laptop"],
  ]);
});

describe("very many links", () => {
  const COUNT = 20_000;

  test("to one id are made, with a warning", async () => {
    const store = await stitched(rowsOf("a7,,1"));
    const links = [Array.from({ length: COUNT }, (_, n) => ({ from: `a${n}`, to: "test" }))];
    const { stitching, notices } = await append([], store, { links });
    assert.deepEqual(stitching, { links: COUNT, passedOverLinks: 0, movedRows: 1 });
    assert.match(notices.at(-1), /^The person "test" has 20001 ids or more\. .*null/);
  });

  test("are counted across writes, compaction and resharding", async () => {
    const linksOf = (first, count) => [
      Array.from({ length: count }, (_, n) => ({ from: `a${first + n}`, to: "test" })),
    ];
    const store = await stitched(rowsOf("a0,,1"), { links: linksOf(0, 40) });
    assert.deepEqual((await append([], store, { links: linksOf(20, 50) })).notices, []);
    await compact(store);
    assert.deepEqual((await append([], store, { links: linksOf(70, 29) })).notices, []);
    await compact(store, { shards: 3 });
    assert.match((await append([], store, { links: linksOf(99, 1) })).notices[0], /"test" has 101 ids or more/);
    assert.deepEqual((await append([], store, { links: linksOf(0, 1) })).notices, []);
  });

  test("in a chain are followed in a bounded number of reads", async () => {
    const links = [Array.from({ length: COUNT }, (_, n) => ({ from: `a${n}`, to: `a${n + 1}`, time: START - n }))];
    const store = await stitched(rowsOf("a5,,1"), { links });
    await append([rowsOf("a0,,2")], store);
    assert.equal(await personsOf(store), `a${COUNT} a${COUNT}`);
    const { person, stats } = await (await open(store)).explainUser({ steps: ["view"] }, "a0");
    assert.equal(person.links.length, COUNT);
    assert.ok(stats.requests < 100);
    assert.equal((await deleteUser(store, "a9")).ids.length, COUNT + 1);
  });
});

describe("bad input changes nothing", () => {
  const CASES = {
    "links with other columns": [
      { links: [csvFile("old,new\na,U\n")] },
      "input",
      /must have the columns "from" and "to".*"old", "new"/,
    ],
    "a link with a bad time": [{ links: [csvFile("from,to,time\na,U,2026-01-01\nb,U,soon\n")] }, "input", /line 3/],
    "links that are no array": [{ links: "links.csv" }, "usage", /links/],
    "stitching turned off": [{ stitch: false }, "usage", /stitch/],
    "ids as floats": [{ type: { anon: "float" } }, "usage", /integer or text/],
  };
  for (const [name, [options, code, message]] of Object.entries(CASES)) {
    test(name, async () => {
      const store = await stitched(rowsOf("a,,1"));
      const before = await keysOf(store);
      await refuses(append([rowsOf("b,,2")], store, options), code, message);
      assert.deepEqual([await keysOf(store), (await readSnapshot(store)).revision], [before, 1]);
    });
  }

  test("a row with no id is a bad row", async () => {
    await refuses(stitched(rowsOf("a,,1", "NULL,guest,2")), "input", /row 2: it has no id in "user_id", "anon"/);
  });
});

test("an export that is read with no preset names its own", async () => {
  const visit = { messageId: "m", timestamp: START, anonymousId: "a", userId: null, type: "page", name: "Landing" };
  const messages = [visit, { ...visit, messageId: "n", userId: "U", type: "track", event: "Signed Up" }];
  await assert.rejects(build([messages], memoryStore()), /To count persons, set from: "segment"/);
  const ownLog = messages.map(({ messageId, ...row }) => row);
  await assert.rejects(build([ownLog], memoryStore()), /To count persons, set anonymous: "anonymousId"/);
});

describe("a dataset that is not stitched", () => {
  const unstitched = async (rows, options) => {
    const store = memoryStore();
    return { store, ...(await build([rows], store, { user: "user_id,anon", ...options })) };
  };

  test("stays at version 1, names the flag, and takes no links", async () => {
    const { store, notices, stitching } = await unstitched(rowsOf("a,,1", "a,U,2"));
    assert.match(notices.join("\n"), /not stitched.*anonymous: "anon"/);
    assert.equal(stitching, undefined);
    assert.equal(JSON.parse(Buffer.from((await store.read("manifest.json")).bytes)).version, 1);
    await refuses(append([rowsOf("b,,3")], store, { anonymous: "anon" }), "usage", /not stitched.*stitch/);
  });

  test("keeps placeholders as users, unless null names them", async () => {
    const rows = rowsOf("a,\\N,1", "b,\\N,2");
    const kept = await unstitched(rows);
    assert.match(kept.notices.join("\n"), /looks like a missing id/);
    assert.equal(await personsOf(kept.store), "\\N \\N");
    assert.equal(await personsOf((await unstitched(rows, { null: "\\N" })).store), "a b");
  });

  test("is converted once, and loses no row unasked", async () => {
    const { store } = await unstitched(rowsOf("a,,1", "a,U,2", ",null,3"));
    await refuses(stitch(store, {}), "usage", /which ids/);
    await refuses(stitch(store, { anonymous: "device" }), "usage", /"device"/);
    await refuses(stitch(store, { anonymous: "anon" }), "input", /no id.*skipBadRows/);
    assert.equal(await personsOf(store), "a U null");
    const racing = losingTo(store, () => append([rowsOf("a,,4")], store, { user: "user_id,anon" }));
    assert.equal((await stitch(racing, { anonymous: "anon", skipBadRows: true })).rowsWithoutId, 1);
    assert.equal(await personsOf(store), "U U U");
    await refuses(stitch(store, { anonymous: "anon" }), "usage", /stitched already/);
  });

  test("refuses an append that was read before it was converted", async () => {
    const { store } = await unstitched(rowsOf("a,U,1"));
    const racing = losingTo(store, () => stitch(store, { anonymous: "anon" }));
    await refuses(append([rowsOf("a,,2")], racing, { user: "user_id,anon" }), "conflict", /Try again/);
  });
});

describe("the presets", () => {
  const at = (n) => new Date(START + 1000 * n).toISOString();
  const withIds = (user, anonymous, fields) => (n, isKnown) => ({
    [anonymous]: "a",
    [user]: isKnown ? "U" : null,
    ...fields(n),
  });
  const twoIds = (row) => [row(1, false), row(2, true)];
  const mixpanel = (n, event, fields) => ({
    event,
    n,
    properties: { time: START + n, $insert_id: `i${n}`, ...fields },
  });
  const posthog = (n, event, distinct_id, properties) => ({
    uuid: `${n}`,
    n,
    timestamp: at(n),
    event,
    distinct_id,
    person_id: `p${n}`,
    properties,
  });
  const EXPORTS = [
    ["segment", "userId", twoIds(withIds("userId", "anonymousId", (n) => ({ n, timestamp: at(n), type: "page" })))],
    [
      "segment",
      "userId",
      [
        { n: 1, timestamp: at(1), type: "page", userId: "old" },
        { n: 2, timestamp: at(2), type: "alias", userId: "U", previousId: "old" },
      ],
    ],
    [
      "amplitude",
      "user_id",
      twoIds(withIds("user_id", "device_id", (n) => ({ n, event_time: at(n), event_type: "e", amplitude_id: n }))),
    ],
    [
      "ga4",
      "user_id",
      twoIds(withIds("user_id", "user_pseudo_id", (n) => ({ n, event_timestamp: 1000 * START + n, event_name: "e" }))),
    ],
    [
      "snowplow",
      "user_id",
      twoIds(withIds("user_id", "domain_userid", (n) => ({ n, derived_tstamp: at(n), event: "page_view" }))),
    ],
    ["posthog", "distinct_id", [posthog(1, "e", "a"), posthog(2, "$identify", "U", { $anon_distinct_id: "a" })]],
    ["posthog", "distinct_id", [posthog(1, "e", "a"), posthog(2, "$create_alias", "U", { alias: "a" })]],
    [
      "mixpanel",
      "properties.distinct_id",
      [
        mixpanel(1, "e", { distinct_id: "$device:a", $device_id: "a" }),
        mixpanel(2, "e", { distinct_id: "U", $device_id: "a", $user_id: "U" }),
      ],
    ],
    [
      "mixpanel",
      "properties.distinct_id",
      [
        mixpanel(1, "e", { distinct_id: "a" }),
        mixpanel(2, "$identify", { distinct_id: "U", $anon_id: "a", $identified_id: "U" }),
      ],
    ],
  ];
  for (const [index, [from, user, rows]] of EXPORTS.entries()) {
    test(`${from} (${index + 1}) is stitched when built, appended to or converted`, async () => {
      const [built, appended, converted] = [memoryStore(), memoryStore(), memoryStore()];
      assert.equal((await build([rows], built, { from, select: ["n"] })).roles.user, user);
      await build([rows.slice(0, 1)], appended, { from });
      await append([rows.slice(1)], appended);
      assert.equal((await build([rows], converted, { from, stitch: false })).newUsers, from === "ga4" ? 1 : 2);
      await stitch(converted, { from });
      for (const store of [built, appended, converted]) assert.equal(await personsOf(store, user), "U U");
    });
  }

  test("leave out and count the rows with no id", async () => {
    const rows = [null, "1.1"].map((user_pseudo_id) => ({
      user_pseudo_id,
      event_timestamp: 1000 * START,
      event_name: "e",
    }));
    const { rows: kept, rowsWithoutId, notices } = await build([rows], memoryStore(), { from: "ga4" });
    assert.deepEqual([kept, rowsWithoutId, notices], [1, 1, ["Rows left out because they have no id: 1."]]);
  });

  test("say when an export has merges that give no links", async () => {
    const { notices } = await build([[posthog(1, "$merge_dangerously", "U", { alias: "V" })]], memoryStore(), {
      from: "posthog",
    });
    assert.match(notices.join("\n"), /"\$merge_dangerously" events give no links.*links/);
  });

  test("still answer a query that names their old user column", async () => {
    const store = memoryStore();
    await build([EXPORTS[3][2]], store, { from: "ga4", shards: 4 });
    const sql =
      "SELECT FUNNEL_COUNT(STEPS(n = 1, n = 2), CORRELATE_BY(user_pseudo_id), SETTINGS('partitioned')) FROM t";
    const { rows, warnings } = await (await open(store)).query(sql);
    assert.deepEqual(rows, [[[1, 1]]]);
    assert.match(warnings[0], /'partitioned' is ignored.*"user_id"/);
  });
});

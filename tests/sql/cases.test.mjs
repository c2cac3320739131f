import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { cases } from "../reference/cases.mjs";
import { withDataset } from "../support/dataset.mjs";

const LAYOUTS = {
  "no options": {},
  "1 shard": { shards: 1 },
  "2 shards": { shards: 2 },
  "7 shards by day": { shards: 7, partition: "day" },
  "16 shards": { shards: 16 },
};

for (const [layout, options] of Object.entries(LAYOUTS)) {
  describe(`cases with ${layout}`, () => {
    for (const { name, csv, sql, rows, error } of cases) {
      test(name, () =>
        withDataset(csv, options, async (dataset) => {
          if (error === undefined) {
            assert.deepEqual((await dataset.query(sql)).rows, rows);
            return;
          }
          await assert.rejects(dataset.query(sql), (thrown) => {
            assert.equal(thrown.code, "sql");
            assert.ok(thrown.message.includes(error), `"${thrown.message}" does not mention "${error}"`);
            return true;
          });
        }),
      );
    }
  });
}

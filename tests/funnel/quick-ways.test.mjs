import { describe, test } from "node:test";
import { RUNS, SEED } from "../reference/check.mjs";
import { LAYOUTS, openQuickWays } from "./quick-ways.mjs";

describe(`sessions and "each" give what the plain way does (TEST_SEED=${SEED})`, () => {
  for (const [name, layout] of Object.entries(LAYOUTS)) {
    test(name, async () => (await openQuickWays(layout)).check(Math.ceil(RUNS / 4)));
  }
});

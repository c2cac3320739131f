// The input stands in for a segment that is alone in its shard, and then for one with a remap beside another.
#include "fuzz/harness.h"

static ef_object *segment_of(const host *sample) {
  return &sample->shards[0].segments.items[sample->shards[0].segments.count - 1].segment;
}

void fuzz_make_seeds(void) {
  fuzz_seed_object(samples[SAMPLE_INDEXED], segment_of(samples[SAMPLE_INDEXED]));
  fuzz_seed_object(samples[SAMPLE_SCATTERED], segment_of(samples[SAMPLE_SCATTERED]));
}

void fuzz_one(ef_cursor input) {
  for (sample_layout layout = SAMPLE_INDEXED; layout <= SAMPLE_SCATTERED; layout++) {
    fuzz_object(samples[layout], segment_of(samples[layout]), input);
  }
}

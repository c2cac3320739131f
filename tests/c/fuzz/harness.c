#include "fuzz/harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/like.h"
#include "job/engine.h"
#include "support/check.h"

// Added to the number of a query, to answer it from states too.
enum {
  BY_STATES = 128
};

host *samples[SAMPLE_LAYOUT_COUNT];

void fuzz_seed(ef_bytes seed) {
  char path[FILENAME_MAX];
  snprintf(path, sizeof path, "%s/seed-%016" PRIx64, getenv("FUZZ_SEEDS"), ef_hash(seed, 0));
  FILE *file = fopen(path, "wb");
  CHECK(file != NULL);
  CHECK_EQUAL(fwrite(seed.data, 1, seed.size, file), seed.size);
  CHECK_EQUAL(fclose(file), 0);
}

void fuzz_seed_bytes(const host *sample, const ef_object *listed, uint32_t query) {
  ef_arena scratch = {0};
  ef_buffer seed = {.arena = &scratch};
  ef_put_u8(&seed, query);
  ef_put_varint(&seed, listed->head_size);
  ef_put(&seed, host_find(sample, listed->id)->bytes, listed->size);
  fuzz_seed(ef_buffer_bytes(&seed));
  ef_arena_clear(&scratch);
}

void fuzz_seed_object(const host *sample, const ef_object *listed) {
  for (uint32_t query = 0; query < SAMPLE_QUERY_COUNT; query++) fuzz_seed_bytes(sample, listed, query);
}

fuzz_swap fuzz_swap_bytes(host *sample, ef_object *listed, ef_bytes bytes, uint32_t head_size) {
  host_object *stored = host_find(sample, listed->id);
  fuzz_swap swap = {listed, *listed, stored, *stored};
  listed->head_size = head_size;
  listed->size = bytes.size;
  *stored = (host_object){ef_arena_copy(&sample->replies, bytes.data, bytes.size), bytes.size};
  return swap;
}

fuzz_swap fuzz_swap_in(host *sample, ef_object *listed, ef_cursor input) {
  (void)ef_get_u8(&input); // the query
  uint32_t head_size = ef_get_bounded(&input, input.left);
  return fuzz_swap_bytes(sample, listed, (ef_bytes){input.next, input.left}, head_size);
}

void fuzz_swap_back(const fuzz_swap *swap) {
  *swap->listed = swap->sound_listing;
  *swap->stored = swap->sound_object;
}

static void rewrite(host *sample, const ef_shard *shard) {
  ef_bytes id = ef_string("id");
  ef_query *query = new_query(sample, ef_string("SELECT * FROM events"));
  ef_packer *packer = ef_packer_new(sample->engine, &sample->schema, shard->index);
  bool has_more = host_run(sample, ef_packer_add_stored(packer, query, shard));
  while (has_more) has_more = host_parse(sample, ef_packer_next_segment(packer, &id)).tag != EF_TAG_NULL;
  ef_packer_free(packer);
  ef_query_free(query);

  query = new_query(sample, ef_string("SELECT * FROM events"));
  ef_sorter *sorter = ef_sorter_new(sample->engine, sample->schema.user_column);
  host_run(sample, ef_sorter_add_stored(sorter, query, shard, NULL, 0));
  ef_sorter_free(sorter);
  ef_query_free(query);

  ef_dictionary_writer *dictionary_writer = ef_dictionary_writer_new(sample->engine);
  if (host_run(sample, ef_dictionary_writer_gather(dictionary_writer, shard, sample->shards[shard->index].next_user, 0,
                                                   &(ef_cells){0}))) {
    host_parse(sample, ef_dictionary_writer_chunk(dictionary_writer, &id));
  }
  ef_dictionary_writer_free(dictionary_writer);
}

static bool may_read_merged_runs(ef_bytes source) {
  static const char *const patterns[] = {"{analysis:%", "%{session:%", "%retention(%"};
  for (uint32_t i = 0; i < EF_COUNT_OF(patterns); i++) {
    if (ef_like(source, ef_string(patterns[i]))) return true;
  }
  return false;
}

// Merged runs are derived only from times that are cached.
static void answer_from_merged_runs(host *sample, ef_bytes source) {
  ef_cache *cache = &sample->engine->cache;
  cache->limit = SIZE_MAX;
  answer(sample, ef_string("SELECT SUM(ts % 2) FROM events"));
  answer(sample, source);
  cache->limit = 0;
  ef_cache_clear(cache);
}

void fuzz_object(host *sample, ef_object *listed, ef_cursor input) {
  fuzz_swap swap = fuzz_swap_in(sample, listed, input);
  uint32_t choice = ef_get_u8(&input);
  uint32_t query = choice % BY_STATES % SAMPLE_QUERY_COUNT;
  answer(sample, ef_string(SAMPLE_QUERIES[query]));
  if (query == 0) {
    host_verify(sample);
    ef_shard shard = host_shard_at(sample, 0);
    rewrite(sample, &shard);
  } else if (choice >= BY_STATES) {
    answer_by_states(sample, ef_string(SAMPLE_QUERIES[query]));
  } else if (may_read_merged_runs(ef_string(SAMPLE_QUERIES[query]))) {
    answer_from_merged_runs(sample, ef_string(SAMPLE_QUERIES[query]));
  }
  fuzz_swap_back(&swap);
}

void fuzz_seed_queries(bool are_funnels) {
  for (uint32_t i = 0; i < SAMPLE_QUERY_COUNT; i++) {
    if ((SAMPLE_QUERIES[i][0] == '{') == are_funnels) fuzz_seed(ef_string(SAMPLE_QUERIES[i]));
  }
}

// The table of chains has users' ids, which depend on how the rows were written.
static bool may_show_ids(ef_bytes source) {
  static const char *const patterns[] = {"{%id%", "{%Id%", "{%iD%", "{%ID%", "{%*%"};
  for (uint32_t i = 0; i < EF_COUNT_OF(patterns); i++) {
    if (ef_like(source, ef_string(patterns[i]))) return true;
  }
  return false;
}

void fuzz_query(ef_bytes source) {
  ef_bytes expected = answer(samples[SAMPLE_PLAIN], source);
  if (expected.size == 0) return;
  const ef_bytes others[] = {
      answer(samples[SAMPLE_INDEXED], source),
      answer(samples[SAMPLE_SCATTERED], source),
      answer_by_states(samples[SAMPLE_SCATTERED], source),
      answer(samples[SAMPLE_DIVIDED], source),
  };
  if (may_show_ids(source)) return;
  for (uint32_t i = 0; i < EF_COUNT_OF(others); i++) {
    // A fast path may meet a row that makes an expression fail, which the plain one never evaluates.
    if (others[i].size > 0 && !ef_bytes_equal(others[i], expected)) {
      check_failed(__FILE__, __LINE__, "way %u gives %.*s instead of %.*s", i, EF_SHOWN(others[i]), EF_SHOWN(expected));
    }
  }
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
  (void)count;
  (void)arguments;
  for (sample_layout layout = 0; layout < EF_COUNT_OF(samples); layout++) samples[layout] = sample_new(layout);
  if (getenv("FUZZ_SEEDS") != NULL) fuzz_make_seeds();
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_one(ef_cursor_over((ef_bytes){data, (uint32_t)size}));
  for (uint32_t i = 0; i < EF_COUNT_OF(samples); i++) ef_arena_clear(&samples[i]->replies);
  return 0;
}

// Feeds stored rows back to the writers, for compaction, deletion and resharding.
#include "query/query.h"
#include "query/rows.h"
#include "write/packer.h"
#include "write/sorter.h"

// The columns, but for the user and the time, that may have a value in the batch.
static ef_index_list columns_with_cells(const ef_schema *schema, const ef_vector *columns, ef_arena *arena) {
  ef_index_list found = {0};
  for (uint32_t column = 0; column < schema->column_count; column++) {
    bool is_all_null = ef_vector_is_constant(&columns[column]) && ef_vector_is_null(&columns[column], 0);
    if (column != schema->user_column && column != schema->time_column && !is_all_null) {
      EF_APPEND(arena, found, column);
    }
  }
  return found;
}

static void pack_rows(void *context, const ef_vector *columns, uint32_t rows, const ef_user_keys *keys) {
  (void)keys;
  ef_packer *packer = context;
  const ef_schema *schema = packer->schema;
  ef_arena scratch = {0};
  ef_index_list others = columns_with_cells(schema, columns, &scratch);
  for (uint32_t row = 0; row < rows; row++) {
    uint32_t user = (uint32_t)ef_vector_cell(&columns[schema->user_column], row).integer;
    ef_table *table = ef_packer_add_row(packer, user, ef_vector_cell(&columns[schema->time_column], row).integer);
    for (uint32_t i = 0; i < others.count; i++) {
      uint32_t column = others.items[i];
      ef_value value = ef_vector_get(&columns[column], row);
      if (!value.is_null) ef_table_set(table, column, schema->columns[column].type, value.cell);
    }
  }
  ef_arena_clear(&scratch);
}

ef_job *ef_packer_add_stored(ef_packer *packer, ef_query *query, const ef_shard *shard) {
  return ef_packer_admit(packer, NULL) ? ef_query_read_rows(query, shard, false, pack_rows, packer) : NULL;
}

typedef struct {
  ef_sorter *sorter;
  const ef_schema *schema;
} sorter_feed;

static void sort_rows(void *context, const ef_vector *columns, uint32_t rows, const ef_user_keys *keys) {
  ef_sorter *sorter = ((const sorter_feed *)context)->sorter;
  const ef_schema *schema = ((const sorter_feed *)context)->schema;
  ef_arena scratch = {0};
  ef_index_list others = columns_with_cells(schema, columns, &scratch);
  for (uint32_t row = 0; row < rows; row++) {
    uint32_t user = (uint32_t)ef_vector_cell(&columns[schema->user_column], row).integer;
    if (user >= keys->count || keys->items[user] == NULL) {
      ef_set_error(&sorter->engine->error, EF_ERROR_CORRUPT, EF_NO_POSITION,
                   "a segment has rows of user %u, who is not in the user dictionary", user);
      break;
    }
    int64_t time = ef_vector_cell(&columns[schema->time_column], row).integer;
    ef_buffer *bucket = ef_sorter_begin_row(sorter, keys->items[user]->bytes, time);
    for (uint32_t i = 0; i < others.count; i++) {
      uint32_t column = others.items[i];
      ef_value value = ef_vector_get(&columns[column], row);
      if (value.is_null) continue;
      ef_value text = ef_value_cast(&scratch, schema->columns[column].type, EF_TYPE_TEXT, value);
      ef_bucket_put_cell(bucket, column, text.cell.text->bytes);
    }
    ef_bucket_end_row(bucket);
  }
  ef_arena_clear(&scratch);
}

ef_job *ef_sorter_add_stored(ef_sorter *sorter, ef_query *query, const ef_shard *shard) {
  sorter_feed *feed = EF_NEW(&sorter->arena, sorter_feed);
  *feed = (sorter_feed){sorter, query->plan.schema};
  return ef_query_read_rows(query, shard, true, sort_rows, feed);
}

#include "write/raw_values.h"

#include "base/sort.h"
#include "segment/head.h"
#include "segment/texts.h"

static bool scale_holds_all(const ef_table_column *column, uint8_t scale) {
  for (uint32_t i = 0; i < column->values.count; i++) {
    int64_t raw = 0;
    if (!ef_raw_of_float(ef_integer(column->values.items[i]).cell.real, scale, &raw)) return false;
  }
  return true;
}

uint8_t ef_floats_to_raw(ef_table_column *column) {
  uint8_t scale = 0;
  while (scale != EF_FLOAT_BITS && !scale_holds_all(column, scale)) {
    scale = scale < EF_MAX_FLOAT_SCALE ? scale + 1 : EF_FLOAT_BITS;
  }
  for (uint32_t i = 0; i < column->values.count; i++) {
    ef_raw_of_float(ef_integer(column->values.items[i]).cell.real, scale, &column->values.items[i]);
  }
  return scale;
}

static int lesser_text_first(const void *texts, uint32_t a, uint32_t b) {
  return ef_bytes_compare(ef_text_table_get(texts, a)->bytes, ef_text_table_get(texts, b)->bytes);
}

void ef_texts_to_raw(ef_table_column *column, ef_buffer *dictionary) {
  ef_arena scratch = {0};
  const ef_key_table *texts = &column->texts;
  const uint32_t *sorted = ef_sorted_indexes(&scratch, texts->count, lesser_text_first, texts);
  uint32_t *ranks = EF_ARRAY(&scratch, uint32_t, texts->count);
  for (uint32_t rank = 0; rank < texts->count; rank++) {
    ranks[sorted[rank]] = rank;
    ef_bytes previous = rank > 0 ? ef_text_table_get(texts, sorted[rank - 1])->bytes : ef_string("");
    ef_put_next_text(dictionary, previous, ef_text_table_get(texts, sorted[rank])->bytes);
  }
  for (uint32_t i = 0; i < column->values.count; i++) column->values.items[i] = ranks[column->values.items[i]];
  ef_arena_clear(&scratch);
}

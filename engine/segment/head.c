#include "segment/head.h"

#include <math.h>

#include "base/bitset.h"
#include "base/limits.h"
#include "base/number.h"

// The bits of negative doubles sort backwards. Inverting all but the sign bit puts them in order; doing it again undoes
// it.
static int64_t flip_negative(int64_t bits) {
  return bits < 0 ? bits ^ INT64_MAX : bits;
}

bool ef_raw_of_float(double real, uint8_t scale, int64_t *raw) {
  if (scale != EF_FLOAT_BITS) {
    return ef_float_to_scaled(real, scale, raw);
  }
  *raw = flip_negative(ef_real(real).cell.integer);
  return true;
}

double ef_float_of_raw(int64_t raw, uint8_t scale) {
  return scale == EF_FLOAT_BITS ? ef_integer(flip_negative(raw)).cell.real : (double)raw / ef_powers_of_ten[scale];
}

// Searches an array of structs that start with a uint32_t key, and ascend by it.
static void *find_by_key(const void *items, uint32_t count, size_t size, uint32_t key) {
  // No key is less than its index, and few columns are missing, so it is mostly near the end of what is left.
  count = key < count ? key + 1 : count;
  for (uint32_t tries = 0; tries < 4 && count > 0; tries++, count--) {
    const uint32_t *last = (const uint32_t *)((const uint8_t *)items + (count - 1) * size);
    if (*last <= key) return *last == key ? (void *)last : NULL;
  }
  for (uint32_t low = 0; low < count;) {
    uint32_t middle = low + (count - low) / 2;
    const uint32_t *item = (const uint32_t *)((const uint8_t *)items + middle * size);
    if (*item == key) {
      return (void *)item;
    }
    if (*item < key) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return NULL;
}

ef_stored_column *ef_head_column(const ef_segment_head *head, uint32_t column) {
  return find_by_key(head->columns, head->column_count, sizeof *head->columns, column);
}

const ef_run_column *ef_run_head_column(const ef_run_head *run, uint32_t column) {
  // A scan tests a column of every run, and a search would miss the CPU's cache several times in each.
  if (column < 64 && (run->low_columns >> column & 1) != 0) {
    return &run->columns[ef_count_bits(run->low_columns << (63 - column)) - 1];
  }
  return find_by_key(run->columns, run->column_count, sizeof *run->columns, column);
}

typedef struct {
  ef_cursor cursor;
  ef_arena *arena;
  uint32_t next_offset;
  const ef_segment_head *head;
  uint32_t time_column;
  ef_extent times; // of the current run. It is listed early, beside the other pages that every funnel reads
  ef_subpage_table *tables;
  uint32_t table_count;
  uint32_t tables_used;
} head_parser;

static ef_extent get_extent(head_parser *parser) {
  return ef_get_extent(&parser->cursor, &parser->next_offset);
}

static void parse_stored_column(head_parser *parser, ef_stored_column *column) {
  ef_cursor *cursor = &parser->cursor;
  column->column = ef_get_bounded(cursor, EF_MAX_COLUMNS);
  column->type = (ef_type)ef_get_bounded(cursor, EF_TYPE_TEXT);
  ef_expect(cursor, column->type != EF_TYPE_NULL);
  if (column->type == EF_TYPE_FLOAT) {
    column->float_scale = ef_get_u8(cursor);
    ef_expect(cursor, column->float_scale <= EF_MAX_FLOAT_SCALE || column->float_scale == EF_FLOAT_BITS);
  } else if (column->type == EF_TYPE_TEXT) {
    column->text_count = ef_get_bounded(cursor, EF_MAX_SEGMENT_ROWS);
    column->head_texts = ef_get_sized(cursor);
    column->dictionary = get_extent(parser);
    ef_expect(cursor, column->text_count <= EF_MAX(column->head_texts.size, column->dictionary.length));
  }
}

static bool holds_raw(const ef_stored_column *stored, int64_t raw) {
  switch (stored->type) {
  case EF_TYPE_BOOLEAN:
    return raw == 0 || raw == 1;
  case EF_TYPE_TEXT:
    return raw >= 0 && raw < stored->text_count;
  case EF_TYPE_FLOAT:
    return isfinite(ef_float_of_raw(raw, stored->float_scale));
  default:
    return true;
  }
}

// Reads the fields after the column's index.
static void parse_run_column(head_parser *parser, const ef_run_head *run, ef_run_column *column) {
  ef_cursor *cursor = &parser->cursor;
  column->nulls = ef_get_bounded(cursor, run->rows - 1);
  column->least = ef_get_signed(cursor);
  column->greatest = (int64_t)((uint64_t)column->least + ef_get_varint(cursor));
  column->values = column->column == parser->time_column ? parser->times : get_extent(parser);
  column->index = get_extent(parser);
  const ef_stored_column *stored = ef_head_column(parser->head, column->column);
  bool needs_values = run != &parser->head->summary && !ef_run_column_is_constant(column);
  ef_expect(cursor, stored != NULL && column->least <= column->greatest && holds_raw(stored, column->least) &&
                        holds_raw(stored, column->greatest) && needs_values == (column->values.length > 0));
}

static void parse_run(head_parser *parser, ef_run_head *run) {
  ef_cursor *cursor = &parser->cursor;
  run->rows = ef_get_bounded(cursor, EF_MAX_SEGMENT_ROWS);
  run->user_count = ef_get_bounded(cursor, run->rows);
  run->users = get_extent(parser);
  run->counts = get_extent(parser);
  parser->times = get_extent(parser);
  run->positions = get_extent(parser);
  ef_expect(cursor, run->user_count > 0 && run->users.length > 0 && run->counts.length > 0 &&
                        (run->positions.length > 0) == (run != &parser->head->summary));
  run->column_count = ef_get_count(cursor);
  ef_run_column *columns = EF_ZEROS(parser->arena, ef_run_column, run->column_count);
  run->columns = columns;
  for (uint32_t i = 0; i < run->column_count && !cursor->spoiled; i++) {
    columns[i].column = ef_get_bounded(cursor, EF_MAX_COLUMNS);
    if (columns[i].column < 64) run->low_columns |= UINT64_C(1) << columns[i].column;
    parse_run_column(parser, run, &columns[i]);
    ef_expect(cursor, i == 0 || columns[i - 1].column < columns[i].column);
  }
  const ef_run_column *times = ef_run_head_column(run, parser->time_column);
  ef_expect(cursor, times != NULL && times->nulls == 0);
}

static void parse_head(head_parser *parser, ef_segment_head *head) {
  ef_cursor *cursor = &parser->cursor;
  parser->time_column = ef_get_bounded(cursor, EF_MAX_COLUMNS);
  head->column_count = ef_get_count(cursor);
  head->columns = EF_ZEROS(parser->arena, ef_stored_column, head->column_count);
  for (uint32_t i = 0; i < head->column_count; i++) {
    parse_stored_column(parser, &head->columns[i]);
    ef_expect(cursor, i == 0 || head->columns[i - 1].column < head->columns[i].column);
  }
  parse_run(parser, &head->summary);
  head->run_count = ef_get_count(cursor);
  ef_run_head *runs = EF_ZEROS(parser->arena, ef_run_head, head->run_count);
  head->runs = runs;
  uint64_t rows = 0;
  for (uint32_t i = 0; i < head->run_count; i++) {
    parse_run(parser, &runs[i]);
    rows += runs[i].rows;
  }
  ef_expect(cursor, rows == head->summary.rows);
}

// NULL if the page is not divided.
static ef_subpage_table *table_of(head_parser *parser, ef_extent page, uint32_t items) {
  if (page.length == 0) return NULL;
  ef_subpage_table *table = find_by_key(parser->tables, parser->table_count, sizeof *table, page.offset);
  if (table != NULL) {
    ef_expect(&parser->cursor, ef_subpage_table_fits(table, page, items));
    parser->tables_used++;
  }
  return table;
}

static void parse_subpage_tables(head_parser *parser, uint32_t first_offset) {
  parser->table_count = ef_get_count(&parser->cursor);
  parser->tables = EF_ZEROS(parser->arena, ef_subpage_table, parser->table_count);
  for (uint32_t i = 0; i < parser->table_count; i++) {
    uint32_t previous_offset = i > 0 ? parser->tables[i - 1].offset : first_offset;
    ef_get_subpage_table(&parser->cursor, previous_offset, parser->arena, &parser->tables[i]);
  }
}

static void skip_pages(head_parser *parser) {
  parser->next_offset += ef_get_bounded(&parser->cursor, UINT32_MAX - parser->next_offset);
}

static void parse_own_heads(head_parser *parser) {
  ef_cursor *cursor = &parser->cursor;
  uint32_t first_offset = parser->next_offset;
  skip_pages(parser);
  do {
    ef_stored_column *stored = ef_head_column(parser->head, ef_get_bounded(cursor, EF_MAX_COLUMNS));
    if (stored == NULL || stored->own_head.length > 0 || stored->column == parser->time_column) {
      ef_expect(cursor, false);
      return;
    }
    stored->first_offset = first_offset;
    stored->own_head = get_extent(parser);
    ef_expect(cursor, stored->own_head.length > 0 && parser->head->run_count > 1);
  } while (cursor->left > 0);
}

// What version 2 adds, at the end of the head.
static void parse_additions(head_parser *parser, uint32_t head_size) {
  parse_subpage_tables(parser, head_size);
  if (parser->cursor.left > 0) {
    parse_own_heads(parser);
  }
  const ef_segment_head *head = parser->head;
  for (ef_stored_column *stored = head->columns; stored < head->columns + head->column_count; stored++) {
    stored->subpages = table_of(parser, stored->dictionary, stored->text_count);
  }
  for (const ef_run_head *run = head->runs; run < head->runs + head->run_count; run++) {
    ef_run_column *columns = (ef_run_column *)run->columns;
    for (uint32_t i = 0; i < run->column_count; i++) {
      columns[i].subpages = table_of(parser, columns[i].values, ef_block_count(run->rows));
      const ef_stored_column *stored = ef_head_column(head, columns[i].column);
      ef_expect(&parser->cursor, stored != NULL && stored->own_head.length == 0);
    }
  }
  ef_expect(&parser->cursor, parser->tables_used == parser->table_count);
}

const ef_segment_head *ef_page_segment_head(ef_page *page, ef_error *error) {
  if (page->parsed == NULL) {
    head_parser parser = {.cursor = ef_page_cursor(page), .arena = &page->arena, .next_offset = page->extent.length};
    ef_segment_head *head = EF_NEW(&page->arena, ef_segment_head);
    parser.head = head;
    parse_head(&parser, head);
    if (ef_head_version(page) >= 2) {
      parse_additions(&parser, page->extent.length);
    }
    if (!ef_expect_end(&parser.cursor)) {
      ef_page_reject(page, error);
      return NULL;
    }
    page->parsed = head;
  }
  return page->parsed;
}

static const ef_column_head *parse_column_head(head_parser *parser, const ef_stored_column *stored) {
  ef_cursor *cursor = &parser->cursor;
  const ef_segment_head *head = parser->head;
  uint32_t count = ef_get_count(cursor);
  uint32_t *runs = EF_ZEROS(parser->arena, uint32_t, count);
  ef_run_column *parts = EF_ZEROS(parser->arena, ef_run_column, count);
  for (uint32_t i = 0; i < count && !cursor->spoiled; i++) {
    runs[i] = ef_get_bounded(cursor, head->run_count - 1);
    ef_expect(cursor, i == 0 || runs[i - 1] < runs[i]);
    skip_pages(parser);
    parts[i].column = stored->column;
    parse_run_column(parser, &head->runs[runs[i]], &parts[i]);
  }
  parse_subpage_tables(parser, stored->first_offset);
  for (uint32_t i = 0; i < count; i++) {
    parts[i].subpages = table_of(parser, parts[i].values, ef_block_count(head->runs[runs[i]].rows));
  }
  ef_expect(cursor, parser->tables_used == parser->table_count && parser->next_offset <= stored->own_head.offset);
  return ef_arena_copy(parser->arena, &(ef_column_head){count, runs, parts}, sizeof(ef_column_head));
}

const ef_column_head *ef_page_column_head(ef_page *page, const ef_segment_head *head, const ef_stored_column *stored,
                                          ef_error *error) {
  if (page->parsed == NULL) {
    head_parser parser = {.cursor = ef_page_cursor(page),
                          .arena = &page->arena,
                          .next_offset = stored->first_offset,
                          .head = head,
                          .time_column = EF_NO_COLUMN};
    const ef_column_head *parsed = parse_column_head(&parser, stored);
    if (!ef_expect_end(&parser.cursor)) {
      ef_page_reject(page, error);
      return NULL;
    }
    page->parsed = (void *)parsed;
  }
  return page->parsed;
}

#include "segment/segment.h"

#include "base/limits.h"
#include "segment/texts.h"

ef_segment ef_segment_want(ef_loader *loader, const ef_schema *schema, const ef_segment_ref *ref) {
  ef_segment segment = {.loader = loader, .schema = schema, .ref = ref};
  segment.head_page = ef_loader_want_head(loader, EF_OBJECT_SEGMENT, &ref->segment);
  if (ref->remap.id.size > 0) {
    segment.remap_page = ef_loader_want_head(loader, EF_OBJECT_REMAP, &ref->remap);
  }
  if (ref->mask.id.size > 0) {
    segment.mask_page = ef_loader_want_head(loader, EF_OBJECT_MASK, &ref->mask);
  }
  return segment;
}

bool ef_segment_reject(const ef_segment *segment) {
  return ef_page_reject(segment->head_page, segment->loader->error);
}

static bool widens(ef_type stored, ef_type current) {
  return stored == current || current == EF_TYPE_TEXT || (stored == EF_TYPE_INTEGER && current == EF_TYPE_FLOAT);
}

static bool fits_schema(const ef_segment_head *head, const ef_schema *schema) {
  for (uint32_t i = 0; i < head->column_count; i++) {
    const ef_stored_column *stored = &head->columns[i];
    if (stored->column >= schema->column_count || !widens(stored->type, schema->columns[stored->column].type)) {
      return false;
    }
  }
  return ef_run_head_column(&head->summary, schema->time_column) != NULL;
}

EF_MUST_USE static bool open_mask(ef_segment *segment) {
  ef_page *page = segment->mask_page;
  if (page->parsed == NULL) {
    ef_cursor cursor = ef_page_cursor(page);
    const roaring_bitmap_t *mask = ef_page_get_bitmap(page, &cursor, EF_MAX_SHARD_USERS);
    if (!ef_expect_end(&cursor)) {
      return ef_page_reject(page, segment->loader->error);
    }
    page->parsed = (void *)mask;
  }
  segment->mask = page->parsed;
  return true;
}

bool ef_segment_open(ef_segment *segment) {
  ef_error *error = segment->loader->error;
  segment->head = ef_page_segment_head(segment->head_page, error);
  if (segment->head == NULL) {
    return false;
  }
  if (!fits_schema(segment->head, segment->schema)) {
    return EF_FAIL(error, EF_ERROR_CORRUPT, "segment %.*s does not fit the columns in the manifest",
                   EF_SHOWN(segment->ref->segment.id));
  }
  segment->dictionaries = EF_ZEROS(segment->loader->arena, ef_page_view, segment->head->column_count);
  if (segment->mask_page != NULL && !open_mask(segment)) {
    return false;
  }
  if (segment->remap_page != NULL) {
    segment->remap = ef_page_remap(segment->remap_page, error);
    return segment->remap != NULL;
  }
  return true;
}

ef_page *ef_segment_want_page(const ef_segment *segment, ef_extent extent) {
  return ef_loader_want(segment->loader, EF_OBJECT_SEGMENT, &segment->ref->segment, extent);
}

// ---- Columns with heads of their own ----

void ef_segment_want_columns(ef_segment *segment, const ef_index_list *columns) {
  const ef_segment_head *head = segment->head;
  ef_arena *arena = segment->loader->arena;
  for (uint32_t i = 0; i < (columns != NULL ? columns->count : head->column_count); i++) {
    const ef_stored_column *stored = columns != NULL ? ef_head_column(head, columns->items[i]) : &head->columns[i];
    if (stored == NULL || stored->own_head.length == 0) continue;
    if (segment->column_heads == NULL) segment->column_heads = EF_ZEROS(arena, ef_page *, head->column_count);
    ef_page **page = &segment->column_heads[stored - head->columns];
    if (*page == NULL) *page = ef_segment_want_page(segment, stored->own_head);
  }
  if (segment->column_heads == NULL) return;

  // The cached head is shared with other jobs, so the columns are added to a copy.
  ef_segment_head *copy = ef_arena_copy(arena, head, sizeof *head);
  copy->runs = ef_arena_copy(arena, head->runs, head->run_count * sizeof *head->runs);
  segment->head = copy;
}

typedef EF_LIST(ef_run_column) run_column_list;

// `added` ascends, as the run's own columns do.
static void add_to_run(ef_run_head *run, const run_column_list *added, ef_arena *arena) {
  ef_run_column *merged = EF_ARRAY(arena, ef_run_column, run->column_count + added->count);
  for (uint32_t own = 0, other = 0; own + other < run->column_count + added->count;) {
    ef_run_column *next = &merged[own + other];
    bool is_own =
        other == added->count || (own < run->column_count && run->columns[own].column < added->items[other].column);
    *next = is_own ? run->columns[own++] : added->items[other++];
    if (next->column < 64) run->low_columns |= UINT64_C(1) << next->column;
  }
  run->columns = merged;
  run->column_count += added->count;
}

bool ef_segment_read_columns(ef_segment *segment) {
  if (segment->column_heads == NULL) return true;
  const ef_segment_head *head = segment->head;
  ef_error *error = segment->loader->error;
  ef_arena scratch = {0};
  run_column_list *added = EF_ZEROS(&scratch, run_column_list, head->run_count);
  for (uint32_t i = 0; i < head->column_count && !ef_failed(error); i++) {
    ef_page *page = segment->column_heads[i];
    const ef_column_head *own = page != NULL ? ef_page_column_head(page, head, &head->columns[i], error) : NULL;
    for (uint32_t part = 0; own != NULL && part < own->count; part++) {
      EF_APPEND(&scratch, added[own->runs[part]], own->parts[part]);
    }
  }
  for (uint32_t run = 0; run < head->run_count; run++) {
    if (added[run].count > 0) add_to_run((ef_run_head *)&head->runs[run], &added[run], segment->loader->arena);
  }
  segment->column_heads = NULL;
  ef_arena_clear(&scratch);
  return !ef_failed(error);
}

// ---- Dictionaries ----

static ef_page_view *view_of(const ef_segment *segment, const ef_stored_column *stored) {
  return &segment->dictionaries[stored - segment->head->columns];
}

static void want_whole(ef_segment *segment, const ef_stored_column *stored) {
  ef_page_view *view = view_of(segment, stored);
  if (view->whole == NULL) {
    view->whole = ef_segment_want_page(segment, stored->dictionary);
  }
}

void ef_segment_want_dictionary(ef_segment *segment, uint32_t column) {
  const ef_stored_column *stored = ef_head_column(segment->head, column);
  if (stored != NULL) {
    want_whole(segment, stored);
  }
}

bool ef_segment_has_dictionary(const ef_segment *segment, const ef_stored_column *stored) {
  return stored->dictionary.length == 0 || view_of(segment, stored)->whole != NULL;
}

const ef_text *ef_segment_dictionary(const ef_segment *segment, ef_stored_column *stored) {
  ef_error *error = segment->loader->error;
  if (stored->dictionary.length > 0) {
    return ef_page_texts(view_of(segment, stored)->whole, stored->subpages, stored->text_count, error);
  }
  if (stored->texts == NULL) {
    stored->texts = ef_head_texts(segment->head_page, stored->head_texts, stored->text_count, error);
  }
  return stored->texts;
}

const ef_text *ef_segment_separators(const ef_segment *segment, const ef_stored_column *stored) {
  ef_subpage_table *table = stored->subpages;
  if (table->separators == NULL) {
    table->separators =
        ef_head_texts(segment->head_page, table->separator_bytes, table->count - 1, segment->loader->error);
  }
  return table->separators;
}

// The number of ascending texts that are below what is searched for, or with `counts_matches`, not above it.
static uint32_t count_before(const ef_text *texts, uint32_t count, ef_text_search search, bool counts_matches) {
  uint32_t low = 0;
  while (low < count) {
    uint32_t middle = low + (count - low) / 2;
    ef_bytes text = texts[middle].bytes;
    text.size = search.is_prefix ? EF_MIN(text.size, search.text.size) : text.size;
    int order = ef_bytes_compare(text, search.text);
    if (order < 0 || (order == 0 && counts_matches)) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

// The subpage in which the matches start, or with `is_end`, end.
static uint32_t subpage_of_bound(const ef_segment *segment, const ef_stored_column *stored, ef_text_search search,
                                 bool is_end) {
  const ef_text *separators = ef_segment_separators(segment, stored);
  return separators != NULL ? count_before(separators, stored->subpages->count - 1, search, is_end) : 0;
}

static void mark_subpage(ef_segment *segment, const ef_stored_column *stored, uint32_t subpage) {
  ef_view_mark(view_of(segment, stored), stored->subpages, subpage, segment->loader->arena);
}

void ef_segment_mark_code(ef_segment *segment, const ef_stored_column *stored, uint32_t code) {
  if (stored->subpages == NULL) {
    want_whole(segment, stored);
    return;
  }
  mark_subpage(segment, stored, ef_subpage_of(stored->subpages, code));
}

void ef_segment_mark_search(ef_segment *segment, const ef_stored_column *stored, ef_text_search search) {
  if (stored->subpages == NULL) {
    want_whole(segment, stored);
    return;
  }
  mark_subpage(segment, stored, subpage_of_bound(segment, stored, search, false));
  mark_subpage(segment, stored, subpage_of_bound(segment, stored, search, true));
}

void ef_segment_want_marked(ef_segment *segment) {
  for (uint32_t i = 0; i < segment->head->column_count; i++) {
    ef_view_want_marked(&segment->dictionaries[i], segment->head->columns[i].subpages, segment->loader,
                        &segment->ref->segment);
  }
}

EF_MUST_USE static const ef_text *subpage_texts(const ef_segment *segment, const ef_stored_column *stored,
                                                uint32_t subpage) {
  ef_page *page = view_of(segment, stored)->subpages[subpage];
  return ef_subpage_texts(page, ef_subpage_items(stored->subpages, subpage), segment->loader->error);
}

static uint32_t find_bound(const ef_segment *segment, ef_stored_column *stored, ef_text_search search, bool is_end) {
  if (ef_segment_has_dictionary(segment, stored)) {
    const ef_text *texts = ef_segment_dictionary(segment, stored);
    return texts != NULL ? count_before(texts, stored->text_count, search, is_end) : 0;
  }
  const ef_subpage_table *table = stored->subpages;
  uint32_t subpage = subpage_of_bound(segment, stored, search, is_end);
  const ef_text *texts = subpage_texts(segment, stored, subpage);
  return texts != NULL
             ? table->first_items[subpage] + count_before(texts, ef_subpage_items(table, subpage), search, is_end)
             : 0;
}

ef_code_range ef_segment_search(const ef_segment *segment, ef_stored_column *stored, ef_text_search search) {
  return (ef_code_range){find_bound(segment, stored, search, false), find_bound(segment, stored, search, true)};
}

static ef_value text_of(const ef_segment *segment, ef_stored_column *stored, uint32_t code) {
  if (ef_segment_has_dictionary(segment, stored)) {
    const ef_text *texts = ef_segment_dictionary(segment, stored);
    return texts != NULL ? ef_pointer(&texts[code]) : EF_NULL;
  }
  uint32_t subpage = ef_subpage_of(stored->subpages, code);
  const ef_text *texts = subpage_texts(segment, stored, subpage);
  return texts != NULL ? ef_pointer(&texts[code - stored->subpages->first_items[subpage]]) : EF_NULL;
}

ef_value ef_segment_value(const ef_segment *segment, uint32_t column, int64_t raw, ef_arena *arena) {
  ef_stored_column *stored = ef_head_column(segment->head, column);
  if (stored->type == EF_TYPE_TEXT) {
    return text_of(segment, stored, (uint32_t)raw);
  }
  ef_value value = stored->type == EF_TYPE_FLOAT ? ef_real(ef_float_of_raw(raw, stored->float_scale)) : ef_integer(raw);
  return ef_value_cast(arena, stored->type, segment->schema->columns[column].type, value);
}

ef_numbered_texts *ef_segment_numbered_texts(ef_segment *segment, uint32_t column) {
  ef_stored_column *stored = ef_head_column(segment->head, column);
  if (segment->numbered != NULL || stored == NULL || stored->type != EF_TYPE_TEXT ||
      !ef_segment_has_dictionary(segment, stored)) {
    return segment->numbered;
  }
  const ef_text *texts = ef_segment_dictionary(segment, stored);
  if (texts != NULL) {
    size_t size = sizeof *segment->numbered + ef_array_size(stored->text_count, sizeof(uint32_t));
    segment->numbered = ef_arena_take_zeroed(segment->loader->arena, size);
    *segment->numbered = (ef_numbered_texts){texts, stored->text_count};
  }
  return segment->numbered;
}

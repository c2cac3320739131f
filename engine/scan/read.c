// Turns the intent to read a run into wanted pages, and then into a stream.
#include "scan/selection.h"
#include "scan/shard_scan.h"

ef_verdict ef_judge_steps(const ef_shard_scan *scan, const ef_scanned_segment *segment, const ef_run *run) {
  ef_filter any = {.kind = EF_FILTER_ANY, .part_count = scan->step_count, .parts = segment->steps};
  return ef_filter_judge(&scan->scope, &any, run);
}

static bool tests_steps(const ef_read *read) {
  return read->kind == EF_READ_ALL || read->kind == EF_READ_MATCHED;
}

static const ef_index_list *value_columns(const ef_shard_scan *scan, const ef_read *read) {
  return tests_steps(read) ? &scan->plan->scan.columns : &scan->plan->scan.key_columns;
}

ef_index_list ef_read_list_columns(const ef_shard_scan *scan, const ef_read *read, const ef_index_list *values) {
  ef_index_list columns = {0};
  EF_EXTEND(scan->arena, columns, values->count);
  for (uint32_t i = 0; i < values->count; i++) {
    columns.items[i] = values->items[i];
  }
  ef_filter_list_columns(&scan->scope, &read->segment->where, read->run, &columns);
  for (uint32_t i = 0; i < scan->step_count && tests_steps(read); i++) {
    ef_filter_list_columns(&scan->scope, &read->segment->steps[i], read->run, &columns);
  }
  return columns;
}

void ef_read_want(const ef_shard_scan *scan, const ef_read *read) {
  if (!scan->plan->scan.ignores_users) {
    ef_run_want_spans(read->run);
  }
  if (read->kind == EF_READ_COUNTS) {
    return;
  }
  if (read->has_positions) {
    ef_run_want_positions(read->run);
  }
  ef_index_list columns = ef_read_list_columns(scan, read, value_columns(scan, read));
  for (uint32_t i = 0; i < columns.count; i++) {
    ef_segment_want_dictionary(&read->segment->segment, columns.items[i]);
    ef_run_want_column(read->run, columns.items[i]);
  }
}

static uint64_t *rows_of_listed_users(const ef_shard_scan *scan, const ef_spans *spans) {
  uint64_t *rows = ef_bitset_empty(scan->arena, spans->bounds[spans->count]);
  for (uint32_t i = 0; i < spans->count; i++) {
    uint32_t end = ef_shard_users_pass(&scan->users, spans->users[i]) ? spans->bounds[i + 1] : 0;
    for (uint32_t row = spans->bounds[i]; row < end; row++) {
      ef_bitset_add(rows, row);
    }
  }
  return rows;
}

// Here and below, a NULL set of rows is all of them.
static uint64_t *select_where(const ef_shard_scan *scan, const ef_read *read, const ef_spans *spans) {
  uint64_t *rows = scan->plan->scan.user_keys != NULL ? rows_of_listed_users(scan, spans) : NULL;
  if (ef_filter_judge(&scan->scope, &read->segment->where, read->run) != EF_ALWAYS) {
    rows = rows != NULL ? rows : ef_bitset_full(scan->arena, read->run->head->rows);
    ef_filter_select(&scan->scope, &read->segment->where, read->run, rows);
  }
  return rows;
}

static ef_step_matches *match_steps(const ef_shard_scan *scan, const ef_read *read, const uint64_t *passing) {
  const ef_expr_list *lists = &scan->plan->scan.steps;
  ef_step_matches *matches = EF_ZEROS(scan->arena, ef_step_matches, lists->count);
  const ef_filter *step = read->segment->steps;
  uint32_t row_count = read->run->head->rows;
  for (uint32_t list = 0; list < lists->count; list++) {
    for (uint32_t i = 0; i < lists->items[list]->count; i++, step++) {
      ef_verdict verdict = ef_filter_judge(&scan->scope, step, read->run);
      matches[list].always |= (uint64_t)(verdict == EF_ALWAYS) << i;
      if (verdict == EF_SOMETIMES) {
        uint64_t *rows =
            passing != NULL ? ef_bitset_copy(scan->arena, passing, row_count) : ef_bitset_full(scan->arena, row_count);
        ef_filter_select(&scan->scope, step, read->run, rows);
        EF_APPEND(scan->arena, matches[list].varying, (ef_varying_step){UINT64_C(1) << i, rows});
      }
    }
  }
  return matches;
}

// Returns the rows that match any step. A step that all of those match then no longer varies.
static uint64_t *keep_matched(const ef_shard_scan *scan, ef_step_matches *matches, uint32_t row_count) {
  uint32_t words = ef_bitset_words(row_count);
  uint64_t *matched = ef_bitset_empty(scan->arena, row_count);
  ef_step_matches *end = matches + scan->plan->scan.steps.count;
  for (const ef_step_matches *list = matches; list < end; list++) {
    for (uint32_t i = 0; i < list->varying.count; i++) {
      for (uint32_t word = 0; word < words; word++) {
        matched[word] |= list->varying.items[i].rows[word];
      }
    }
  }
  for (ef_step_matches *list = matches; list < end; list++) {
    for (uint32_t i = list->varying.count; i-- > 0;) {
      if (memcmp(list->varying.items[i].rows, matched, words * sizeof *matched) == 0) {
        list->always |= list->varying.items[i].bit;
        list->varying.items[i] = list->varying.items[--list->varying.count];
      }
    }
  }
  return matched;
}

ef_stream ef_read_select(const ef_shard_scan *scan, const ef_read *read, uint32_t first_made_up) {
  ef_stream stream = {.run = read->run,
                      .columns = value_columns(scan, read),
                      .has_positions = read->has_positions,
                      .only_counts = read->kind == EF_READ_COUNTS};
  uint32_t row_count = read->run->head->rows;
  const ef_spans *spans = scan->plan->scan.ignores_users ? ef_spans_make_up(row_count, first_made_up, scan->arena)
                                                         : ef_run_spans(read->run);
  if (spans == NULL) {
    return stream;
  }
  const uint64_t *rows = stream.only_counts ? NULL : select_where(scan, read, spans);
  if (tests_steps(read)) {
    ef_step_matches *matches = match_steps(scan, read, rows);
    stream.matches = matches;
    if (read->kind == EF_READ_MATCHED && ef_judge_steps(scan, read->segment, read->run) != EF_ALWAYS) {
      rows = keep_matched(scan, matches, row_count);
    }
  }
  stream.spans = *spans;
  if (rows != NULL) {
    ef_stream_keep_rows(&stream, rows, scan->arena);
  }
  if (read->segment->segment.remap != NULL) {
    ef_stream_sort_users(&stream, scan->arena);
  }
  return stream;
}

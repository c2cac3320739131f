// Chooses the bitmaps that can stand in for a shard's rows.
#include "scan/bitmaps.h"

static bool add_source(const ef_shard_scan *scan, ef_scanned_segment *segment, ef_run *run,
                       ef_bitmap_sources *sources) {
  bool skips_silent = scan->plan->scan.silent_rows == EF_SILENT_SKIPPED;
  if ((skips_silent && ef_judge_steps(scan, segment, run) == EF_NEVER) ||
      ef_filter_judge(&scan->scope, &segment->where, run) == EF_NEVER) {
    return true;
  }
  ef_read read = {.kind = EF_READ_ALL, .segment = segment, .run = run};
  ef_index_list columns = ef_read_list_columns(scan, &read, &scan->plan->scan.key_columns);
  ef_bitmap_source source = {segment, run, EF_NO_COLUMN, NULL};
  for (uint32_t i = 0; i < columns.count; i++) {
    if (!ef_run_varies(run, columns.items[i])) {
      continue;
    }
    const ef_run_column *statistics = ef_run_statistics(run, columns.items[i]);
    if (source.indexed_column != EF_NO_COLUMN || statistics == NULL || statistics->index.length == 0) {
      return false;
    }
    source.indexed_column = columns.items[i];
  }
  EF_APPEND(scan->arena, *sources, source);
  return true;
}

static bool add_sources(const ef_shard_scan *scan, ef_scanned_segment *segment, ef_bitmap_sources *sources) {
  if (add_source(scan, segment, &segment->summary, sources)) {
    return true;
  }
  for (uint32_t i = 0; i < segment->segment.head->run_count; i++) {
    if (!add_source(scan, segment, &segment->runs[i], sources)) {
      return false;
    }
  }
  return true;
}

bool ef_bitmaps_want(const ef_shard_scan *scan, ef_bitmap_sources *sources) {
  for (uint32_t i = 0; i < scan->segment_count; i++) {
    if (!add_sources(scan, &scan->segments[i], sources)) {
      return false;
    }
  }
  const ef_index_list *key_columns = &scan->plan->scan.key_columns;
  for (ef_bitmap_source *source = sources->items; source != NULL && source < sources->items + sources->count;
       source++) {
    ef_segment *segment = &source->segment->segment;
    if (source->indexed_column == EF_NO_COLUMN) {
      ef_run_want_users(source->run);
    } else {
      source->index = ef_segment_want_page(segment, ef_run_statistics(source->run, source->indexed_column)->index);
    }
    for (uint32_t i = 0; i < key_columns->count; i++) {
      ef_segment_want_dictionary(segment, key_columns->items[i]);
    }
  }
  return true;
}

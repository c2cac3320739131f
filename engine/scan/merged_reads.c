#include "scan/merged_reads.h"

#include "segment/merged_run.h"

enum {
  // Each would take room in the cache.
  MOST_MERGED_COLUMNS = 4,
  // A month has fewer.
  MOST_PERIODS = 40,
  // A set of cell lengths has a bit for each.
  ALL_LENGTHS = (1 << EF_NO_CELLS) - 1
};

// A segment whose filters pass only the rows of the merged steps.
typedef struct {
  ef_scanned_segment scanned;
  ef_merged_run merged;
} merged_segment;

static const ef_filter NO_ROWS = {.kind = EF_FILTER_ANY};

// ---- Choosing the length of cells ----

static const ef_run_column *times_of(const ef_scanned_segment *segment) {
  return ef_run_statistics(&segment->summary, segment->segment.schema->time_column);
}

// The lengths for which no cell has rows of the segment both before the time and at or after it.
static uint32_t lengths_cut_at(const ef_scanned_segment *segment, int64_t time) {
  bool is_outside = time <= times_of(segment)->least || time > times_of(segment)->greatest;
  uint32_t lengths = 0;
  for (ef_cell_length length = 0; length < EF_NO_CELLS; length++) {
    lengths |= (uint32_t)(is_outside || time % ef_cell_ticks(&segment->segment, length) == 0) << length;
  }
  return lengths;
}

// The lengths for which a cell's last row passes if any of its rows does. So rows may start to pass at any time, but
// must stop where a cell ends.
static uint32_t lengths_for_filter(const ef_scanned_segment *segment, const ef_filter *filter) {
  if (filter->kind == EF_FILTER_EVALUATED) {
    return 0;
  }
  if (filter->kind == EF_FILTER_RAW) {
    const ef_raw_test *test = &filter->raw;
    if (test->column != segment->segment.schema->time_column || test->tally != NULL) return 0;
    if (test->is_outside) return lengths_cut_at(segment, test->low);
    return test->high < INT64_MAX ? lengths_cut_at(segment, test->high + 1) : ALL_LENGTHS;
  }
  uint32_t lengths = ALL_LENGTHS;
  for (uint32_t i = 0; i < filter->part_count; i++) {
    lengths &= lengths_for_filter(segment, &filter->parts[i]);
  }
  return lengths;
}

static uint32_t lengths_for_periods(const ef_merged_steps *steps, const ef_scanned_segment *segment) {
  uint32_t lengths = ALL_LENGTHS;
  int64_t time = times_of(segment)->greatest;
  for (uint32_t i = 0; i < MOST_PERIODS; i++) {
    int64_t start = steps->period_start != NULL ? steps->period_start(steps->calendar, time) : INT64_MIN;
    if (start <= times_of(segment)->least) return lengths;
    lengths &= lengths_cut_at(segment, start);
    time = start - 1;
  }
  return 0;
}

// ---- Choosing the steps and their reads ----

static bool is_merged(const ef_shard_scan *scan, const ef_scanned_segment *segment, uint32_t step) {
  const ef_merged_steps *steps = scan->plan->scan.merged_steps;
  const ef_filter *filter = &segment->steps[step];
  return step >= steps->first_step && (!steps->takes_cells || lengths_for_filter(segment, filter) != 0) &&
         ef_filter_judge(&scan->scope, filter, &segment->summary) != EF_NEVER;
}

static bool derive(ef_scanned_segment *segment) {
  return ef_merged_run_derive(&((merged_segment *)segment)->merged);
}

static bool want_cells(const ef_shard_scan *scan, ef_scanned_segment *segment, merged_segment *own,
                       size_t memory_limit) {
  uint32_t lengths = lengths_for_filter(segment, &segment->where);
  lengths &= lengths_for_periods(scan->plan->scan.merged_steps, segment);
  for (uint32_t step = 0; step < scan->step_count; step++) {
    lengths &= lengths_for_filter(segment, &own->scanned.steps[step]);
  }
  uint32_t time_column = scan->plan->schema->time_column;
  ef_index_list columns = {.items = &time_column, .count = 1};
  return lengths != 0 &&
         ef_merged_run_want(&own->merged, &segment->segment, &columns, ef_lowest_bit(lengths), memory_limit);
}

static bool want_rows(const ef_shard_scan *scan, ef_scanned_segment *segment, merged_segment *own,
                      size_t memory_limit) {
  ef_read read = {.kind = EF_READ_MATCHED, .segment = &own->scanned, .run = &segment->summary};
  ef_index_list columns = ef_read_columns(scan, &read, &scan->plan->scan.columns);
  return segment->segment.head->run_count > 1 && columns.count <= 1 + MOST_MERGED_COLUMNS &&
         ef_merged_run_want(&own->merged, &segment->segment, &columns, EF_NO_CELLS, memory_limit);
}

// If it adds a read, it takes the steps of that read away from the segment's runs.
static void add_merged_read(const ef_shard_scan *scan, ef_scanned_segment *segment, size_t memory_limit,
                            ef_read_list *reads) {
  ef_filter *steps = EF_ARRAY(scan->arena, ef_filter, scan->step_count);
  bool has_step = false;
  for (uint32_t step = 0; step < scan->step_count; step++) {
    bool merges = is_merged(scan, segment, step);
    steps[step] = merges ? segment->steps[step] : NO_ROWS;
    has_step |= merges;
  }
  if (!has_step || ef_filter_judge(&scan->scope, &segment->where, &segment->summary) == EF_NEVER) {
    return;
  }
  merged_segment *own = EF_NEW(scan->arena, merged_segment);
  own->scanned = *segment;
  own->scanned.steps = steps;
  own->scanned.derive = derive;
  if (!(scan->plan->scan.merged_steps->takes_cells ? want_cells : want_rows)(scan, segment, own, memory_limit)) {
    return;
  }
  for (uint32_t step = 0; step < scan->step_count; step++) {
    if (is_merged(scan, segment, step)) segment->steps[step] = NO_ROWS;
  }
  own->merged.run.is_counted = true;
  EF_APPEND(scan->arena, *reads, (ef_read){.kind = EF_READ_MATCHED, .segment = &own->scanned, .run = &own->merged.run});
}

ef_read_list ef_choose_merged_reads(const ef_shard_scan *scan, size_t memory_limit) {
  ef_read_list merged = {0};
  // The rows of a few listed users are read from parts of pages.
  for (uint32_t i = 0; i < scan->segment_count && !ef_scan_lists_users(scan); i++) {
    add_merged_read(scan, &scan->segments[i], memory_limit, &merged);
  }
  ef_read_list reads = ef_choose_reads(scan, true);
  for (uint32_t i = 0; i < merged.count; i++) {
    EF_APPEND(scan->arena, reads, merged.items[i]);
  }
  return reads;
}

// ---- Rows with their places ----

// All the merged run's rows pass and match no step, so that positions lead to them.
static bool add_merged_times(const ef_shard_scan *scan, ef_scanned_segment *segment, size_t memory_limit,
                             ef_read_list *reads) {
  bool may_hide_rows = scan->plan->scan.merged_steps->has_row_filter &&
                       ef_filter_judge(&scan->scope, &segment->where, &segment->summary) != EF_ALWAYS;
  if (may_hide_rows) {
    return false;
  }
  merged_segment *own = EF_NEW(scan->arena, merged_segment);
  own->scanned = *segment;
  own->scanned.where = (ef_filter){.kind = EF_FILTER_ALL};
  own->scanned.steps = EF_ARRAY(scan->arena, ef_filter, scan->step_count);
  for (uint32_t step = 0; step < scan->step_count; step++) own->scanned.steps[step] = NO_ROWS;
  own->scanned.derive = derive;
  if (!want_rows(scan, segment, own, memory_limit)) {
    return false;
  }
  own->merged.run.is_counted = true;
  EF_APPEND(scan->arena, *reads, (ef_read){.kind = EF_READ_ALL, .segment = &own->scanned, .run = &own->merged.run});
  return true;
}

ef_read_list ef_choose_placed_reads(const ef_shard_scan *scan, size_t memory_limit) {
  ef_read_list all = ef_choose_reads(scan, true);
  if (ef_scan_lists_users(scan)) {
    return all;
  }
  ef_read_list reads = {0};
  bool has_merged_run = false;
  for (uint32_t i = 0; i < all.count; i++) {
    ef_read read = all.items[i];
    if (i == 0 || read.segment != all.items[i - 1].segment) {
      has_merged_run = add_merged_times(scan, read.segment, memory_limit, &reads);
    }
    if (has_merged_run && ef_judge_steps(scan, read.segment, read.run) == EF_NEVER) continue;
    read.kind = has_merged_run ? EF_READ_MATCHED : read.kind;
    read.has_positions = true;
    EF_APPEND(scan->arena, reads, read);
  }
  return reads;
}

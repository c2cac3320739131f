#include "scan/choose.h"

#include "base/sort.h"
#include "operator/aggregate.h"

static const ef_run_column *times_of(const ef_scanned_segment *segment) {
  return ef_run_statistics(&segment->summary, segment->segment.schema->time_column);
}

static int order_by_time(const void *context, uint32_t a, uint32_t b) {
  const ef_scanned_segment *segments = context;
  int64_t a_time = times_of(&segments[a])->least;
  int64_t b_time = times_of(&segments[b])->least;
  return (a_time > b_time) - (a_time < b_time);
}

// Positions count within a segment, so they can be joined up only if no two segments overlap in time.
static bool follow_one_another(const ef_shard_scan *scan, const uint32_t *order) {
  for (uint32_t i = 1; i < scan->segment_count; i++) {
    if (times_of(&scan->segments[order[i - 1]])->greatest >= times_of(&scan->segments[order[i]])->least) {
      return false;
    }
  }
  return true;
}

// The summary has each user's rows counted, and the values of columns that are constant through the segment.
static bool summary_has_keys(const ef_shard_scan *scan, const ef_scanned_segment *segment) {
  const ef_index_list *columns = &scan->plan->scan.key_columns;
  for (uint32_t i = 0; i < columns->count; i++) {
    if (columns->items[i] != scan->plan->schema->user_column && ef_run_varies(&segment->summary, columns->items[i])) {
      return false;
    }
  }
  return ef_filter_judge(&scan->scope, &segment->where, &segment->summary) == EF_ALWAYS;
}

static void add_silent_reads(const ef_shard_scan *scan, ef_scanned_segment *segment, ef_read_list *reads) {
  if (summary_has_keys(scan, segment)) {
    EF_APPEND(scan->arena, *reads, (ef_read){EF_READ_KEYS, segment, &segment->summary, false});
    return;
  }
  for (uint32_t i = 0; i < segment->segment.head->run_count; i++) {
    ef_run *run = &segment->runs[i];
    if (ef_filter_judge(&scan->scope, &segment->where, run) != EF_NEVER &&
        ef_judge_steps(scan, segment, run) != EF_ALWAYS) {
      EF_APPEND(scan->arena, *reads, (ef_read){EF_READ_KEYS, segment, run, false});
    }
  }
}

static void add_reads(const ef_shard_scan *scan, ef_read read, ef_read_list *reads) {
  for (uint32_t i = 0; i < read.segment->segment.head->run_count; i++) {
    read.run = &read.segment->runs[i];
    if ((read.kind == EF_READ_ALL || ef_judge_steps(scan, read.segment, read.run) != EF_NEVER) &&
        ef_filter_judge(&scan->scope, &read.segment->where, read.run) != EF_NEVER) {
      EF_APPEND(scan->arena, *reads, read);
    }
  }
}

ef_read_list ef_choose_reads(const ef_shard_scan *scan, bool is_whole_shard) {
  const ef_scan_plan *plan = &scan->plan->scan;
  const uint32_t *order = ef_sorted_indexes(scan->arena, scan->segment_count, order_by_time, scan->segments);
  bool has_positions = plan->keeps_all && is_whole_shard && follow_one_another(scan, order);
  ef_silent_rows silent = plan->keeps_all && !has_positions ? EF_SILENT_READ : plan->silent_rows;
  ef_read_list reads = {0};
  for (uint32_t i = 0; i < scan->segment_count; i++) {
    ef_scanned_segment *segment = &scan->segments[order[i]];
    add_reads(scan, (ef_read){silent == EF_SILENT_READ ? EF_READ_ALL : EF_READ_MATCHED, segment, NULL, has_positions},
              &reads);
    if (silent == EF_SILENT_KEYS || (silent == EF_SILENT_IF_NEEDED && !is_whole_shard)) {
      add_silent_reads(scan, segment, &reads);
    }
    if (has_positions && i + 1 < scan->segment_count) {
      EF_APPEND(scan->arena, reads, (ef_read){EF_READ_COUNTS, segment, &segment->summary, false});
    }
  }
  return reads;
}

static bool could_add_group(const ef_shard_scan *scan, const ef_segment *segment, const ef_operator *gathering) {
  uint32_t column = scan->plan->scan.gathered_column;
  if (column == EF_NO_COLUMN) {
    return !ef_aggregate_has_group(gathering, NULL);
  }
  const ef_run_column *statistics = ef_run_head_column(&segment->head->summary, column);
  if ((statistics == NULL || statistics->nulls > 0) && !ef_aggregate_has_group(gathering, &EF_NULL)) {
    return true;
  }
  ef_stored_column *stored = ef_head_column(segment->head, column);
  if (stored == NULL || stored->type != EF_TYPE_TEXT) {
    return stored != NULL;
  }
  const ef_text *texts = ef_segment_dictionary(segment, stored);
  for (uint32_t i = 0; texts != NULL && i < stored->text_count; i++) {
    ef_value key = ef_pointer(&texts[i]);
    if (!ef_aggregate_has_group(gathering, &key)) {
      return true;
    }
  }
  return false;
}

ef_read_list ef_choose_silent_reads(const ef_shard_scan *scan, const ef_operator *gathering) {
  ef_read_list reads = {0};
  for (uint32_t i = 0; i < scan->segment_count; i++) {
    if (could_add_group(scan, &scan->segments[i].segment, gathering)) {
      add_silent_reads(scan, &scan->segments[i], &reads);
    }
  }
  return reads;
}

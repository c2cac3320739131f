// What the parts of a scan share: the shard's segments, with the plan's predicates made ready for each.
#ifndef EF_SCAN_SHARD_SCAN_H
#define EF_SCAN_SHARD_SCAN_H

#include "scan/filter.h"
#include "scan/shard_users.h"
#include "scan/walk.h"

typedef struct {
  ef_segment segment;
  ef_filter where;
  ef_filter *steps; // of all the lists, end to end
  ef_run summary;
  ef_run *runs;
} ef_scanned_segment;

typedef struct {
  const ef_plan *plan;
  ef_arena *arena;
  ef_filter_scope scope;
  ef_shard_users users;
  ef_scanned_segment *segments;
  uint32_t segment_count;
  uint32_t step_count;
} ef_shard_scan;

typedef enum {
  EF_READ_ALL,     // the rows that pass WHERE
  EF_READ_MATCHED, // those of them that match a step
  EF_READ_KEYS,    // the rows that pass WHERE, as if they matched no step, and only their keys
  EF_READ_COUNTS,  // how many rows each user has
} ef_read_kind;

// The intent to read a run.
typedef struct {
  ef_read_kind kind;
  ef_scanned_segment *segment;
  ef_run *run;
  bool has_positions;
} ef_read;

// Whether a row of the run matches any step.
ef_verdict ef_judge_steps(const ef_shard_scan *scan, const ef_scanned_segment *segment, const ef_run *run);
// The columns that the read takes values from, or must test.
ef_index_list ef_read_list_columns(const ef_shard_scan *scan, const ef_read *read, const ef_index_list *values);
void ef_read_want(const ef_shard_scan *scan, const ef_read *read);
// Adds its streams to a walk, once the pages are in. Ignored users are made up, from `first_made_up` on.
void ef_read_select(const ef_shard_scan *scan, const ef_read *read, uint32_t first_made_up, ef_walk *walk);

#endif

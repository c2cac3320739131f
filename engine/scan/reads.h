// Which runs of a shard a scan reads, how much of each, and the streams that their pages become.
#ifndef EF_SCAN_READS_H
#define EF_SCAN_READS_H

#include "scan/filter.h"
#include "scan/shard_users.h"
#include "scan/walk.h"

// A segment, with the plan's predicates compiled for it.
typedef struct ef_scanned_segment {
  ef_segment segment;
  ef_filter where;
  ef_filter *steps; // of all the lists, end to end
  ef_run summary;
  ef_run *runs;
  // If not NULL, the segment has one read, of a merged run, whose pages this makes. See merged_reads.h.
  bool (*derive)(struct ef_scanned_segment *segment);
} ef_scanned_segment;

typedef struct {
  const ef_plan *plan;
  ef_arena *arena;
  ef_filter_scope scope;
  ef_shard_users users;
  ef_shard_profiles profiles;
  ef_scanned_segment *segments;
  uint32_t segment_count;
  uint32_t step_count;
} ef_shard_scan;

static inline bool ef_scan_lists_users(const ef_shard_scan *scan) {
  return scan->plan->scan.user_keys != NULL;
}

// Whether a row of the run matches any step.
ef_verdict ef_judge_steps(const ef_shard_scan *scan, const ef_scanned_segment *segment, const ef_run *run);

typedef enum {
  EF_READ_ALL,     // the rows that pass WHERE
  EF_READ_MATCHED, // those of them that match a step
  EF_READ_KEYS,    // the rows that pass WHERE, as if they matched no step, and only their keys
  EF_READ_COUNTS,  // how many rows each user has
} ef_read_kind;

// A run to read, and how much of it.
typedef struct {
  ef_read_kind kind;
  ef_scanned_segment *segment;
  ef_run *run;
  bool has_positions;
  const ef_rows *rows; // in a selective scan, a list with every row that passes WHERE; otherwise NULL
} ef_read;

typedef EF_LIST(ef_read) ef_read_list;

// A segment's reads lie together. Only a scan of a whole shard may put unmatched rows off, or let positions stand in
// for them.
ef_read_list ef_choose_reads(const ef_shard_scan *scan, bool is_whole_shard);
// The unmatched rows that were put off, if they could still add a group to the gathering stage.
ef_read_list ef_choose_unmatched_reads(const ef_shard_scan *scan, const ef_operator *gathering);

// The columns that the read takes values from.
const ef_index_list *ef_read_value_columns(const ef_shard_scan *scan, const ef_read *read);
// These columns, and those that the read must test.
ef_index_list ef_read_columns(const ef_shard_scan *scan, const ef_read *read, const ef_index_list *values);
void ef_read_want(const ef_shard_scan *scan, const ef_read *read);

// The functions below need the read's pages to be in.

// The rows of admitted users that pass WHERE, or NULL for all. `users` is not read if all users are admitted.
uint64_t *ef_read_select(const ef_shard_scan *scan, const ef_read *read, const ef_row_groups *users);
// A plan that ignores users gets made-up ones, from `first_made_up` on.
void ef_read_add_streams(const ef_shard_scan *scan, const ef_read *read, uint32_t first_made_up, ef_walk *walk);

#endif

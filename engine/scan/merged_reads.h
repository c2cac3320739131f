// Reads the rows of some steps from a segment's merged run, in place of all its runs. The other steps are read from the
// runs as usual, so a row that matches both kinds comes twice, each time with only the steps of one kind.
#ifndef EF_SCAN_MERGED_READS_H
#define EF_SCAN_MERGED_READS_H

#include "scan/reads.h"

struct ef_merged_steps {
  // One of the two functions below, which the core must not name.
  ef_read_list (*choose_reads)(const ef_shard_scan *scan, size_t memory_limit);
  bool has_row_filter; // the rows that fail `where` must then leave no trace

  // The rest is for ef_choose_merged_reads.
  uint32_t first_step; // among those of all the scan's lists. It and the later ones may be merged
  // Set if all that matters of those steps is whether a user has such a row in a period, or one after some time. A
  // user's last row in a cell of time then stands for the others, and has no column but the time.
  bool takes_cells;
  // The start of a time's period. NULL if there are no periods but the ranges in the steps.
  int64_t (*period_start)(void *calendar, int64_t time);
  void *calendar;
};

// As ef_choose_reads for a whole shard, whose plan has `merged_steps`.
ef_read_list ef_choose_merged_reads(const ef_shard_scan *scan, size_t memory_limit);
// For a plan that reads every row, but needs only the times of those that match no step. Its `where` is a range of
// time, and perhaps a row filter. All rows come with their positions, unless users are listed. Where a segment has a
// merged run, that comes first, whole and with no positions, and stands in for the rows that match no step.
ef_read_list ef_choose_placed_reads(const ef_shard_scan *scan, size_t memory_limit);

#endif

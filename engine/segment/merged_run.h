// A segment's runs as one run, in which each user's rows are in order of time. It is not stored. Its pages are derived
// from the runs' positions, have the bytes that stored pages would, and stay in the cache as those do.
//
// Given a length, it cuts time into cells of that length from 1970 on, and keeps only the time of each user's last row
// in each cell.
#ifndef EF_SEGMENT_MERGED_RUN_H
#define EF_SEGMENT_MERGED_RUN_H

#include "segment/run.h"

typedef enum {
  EF_CELL_DAY,
  EF_CELL_HOUR,
  EF_CELL_QUARTER_HOUR,
  EF_NO_CELLS, // every row is kept
} ef_cell_length;

// In the unit of the segment's times.
int64_t ef_cell_ticks(const ef_segment *segment, ef_cell_length length);

typedef struct {
  ef_run run; // it has no positions, and no pages but those of the columns that it was wanted with
  ef_run_head head;
  ef_cell_length cells;
  ef_index_list missing; // the columns that have no page yet
  // If there are any, these are read.
  ef_segment written; // with no remap, so that the ids of its runs ascend
  ef_run summary;
  ef_run *sources;
  uint32_t first_source_page; // among the loader's pinned pages
  uint32_t source_page_end;
} ef_merged_run;

// Takes its pages from the cache, or wants what they are derived from. False if they are not worth deriving, or that
// would take more than `memory_limit`. With cells, the time must be the only column. `merged` must not move afterwards.
EF_MUST_USE bool ef_merged_run_want(ef_merged_run *merged, ef_segment *segment, const ef_index_list *columns,
                                    ef_cell_length cells, size_t memory_limit);
// Derives the missing pages, once the loader has received. The run can be read only if this succeeds.
EF_MUST_USE bool ef_merged_run_derive(ef_merged_run *merged);

#endif

// Reads a host's dataset with the segment readers alone, so that a fault of the writer is not taken for a query's.
#ifndef EF_TEST_READING_H
#define EF_TEST_READING_H

#include "segment/run.h"
#include "support/host.h"

// With all of its pages in.
typedef struct {
  ef_segment segment;
  ef_loader loader;
  ef_run summary;
  ef_run *runs;
} open_segment;

open_segment *segment_open(host *self, const ef_segment_ref *ref);
const ef_bitmap_index *segment_index(host *self, open_segment *open, const ef_run *run, uint32_t column);
void segment_close(open_segment *open);

// The keys of a shard's users, by id. Empty where an id has none.
const ef_bytes *read_keys(host *self, uint32_t shard);
// Checks that the dataset holds just these rows, in any order. They are written as for append_rows, with every comma.
void check_rows(host *self, ef_bytes rows);

#endif

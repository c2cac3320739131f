// The quick way to find returns, for one entry of each user and the calendar's clock. Every user's bits stand for the
// same 64 periods, so a row's bit is found from its time alone, four rows at once, and no branch depends on a row.
#ifndef EF_ANALYSIS_RETENTION_ACTIVITY_H
#define EF_ANALYSIS_RETENTION_ACTIVITY_H

#include "analysis/batches.h"

// The times of some entries, and the numbers of their periods.
typedef struct {
  int64_t earliest;
  int64_t latest;
  int64_t first_number;
  int64_t last_number;
} ef_entry_bounds;

// Sets each entry's word to the bits of the periods that its user returned in, counted from the first entry's. It looks
// only at the batches whose rows all match the same steps. False, with nothing done, if 64 periods are too few.
EF_MUST_USE bool ef_mark_activity(ef_batches *batches, const ef_found_rows *entries, const ef_entry_bounds *bounds,
                                  uint64_t *returns);

#endif

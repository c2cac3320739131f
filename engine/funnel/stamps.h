// Lays one step's rows of many groups out as one ascending array. A row's stamp has its group in the high bits and its
// time in the low ones, and the stamps of two groups are more than a window apart. So a loop over stamps needs no
// branch where the group changes, which would predict badly.
#ifndef EF_FUNNEL_STAMPS_H
#define EF_FUNNEL_STAMPS_H

#include "funnel/timelines.h"

// A stamp is (group - first_group + 1) << shift, plus the time since `origin`.
typedef struct {
  int64_t origin;
  uint32_t shift;
  int64_t window;       // the rules', or less where that is longer than all the times span
  uint32_t most_groups; // that are stamped at once. It is 0 if the times lie too far apart even for one
  uint32_t first_group; // of those; set by the owner
} ef_stamp_scale;

// Some rows of one group, in order of time.
typedef struct {
  uint32_t group;
  uint32_t first;
  uint32_t count;
  const ef_timeline_source *source;
} ef_group_range;

// They ascend by group.
typedef struct {
  ef_group_range *next;
  ef_group_range *end;
} ef_group_ranges;

// Row 0 is of no group. It is there so that every other row has one before it.
typedef struct {
  uint32_t count;
  int64_t *stamps;  // EF_READ_AHEAD more follow, which are past every other
  uint32_t *labels; // NULL unless they were asked for
} ef_stamped_rows;

ef_stamp_scale ef_stamp_scale_for(const ef_timelines *timelines, uint64_t window);
// The rows of a step, from 0, in the groups for which `chosen` is 1 and not 0.
ef_group_ranges ef_list_step_ranges(const ef_timelines *timelines, uint32_t step, const uint8_t *chosen,
                                    ef_arena *arena);
// Leaves out the rows after a time.
void ef_cut_step_ranges(ef_group_ranges *ranges, int64_t last_time);
// Takes the ranges of the scale's groups. `labels` may be NULL. For each of the timelines' sources it has a number for
// each row, and EF_READ_AHEAD more, which stays with the row.
ef_stamped_rows ef_stamp_rows(const ef_stamp_scale *scale, ef_group_ranges *ranges, const ef_timelines *timelines,
                              const uint32_t *const *labels, ef_arena *arena);

static inline int64_t ef_stamp_time(const ef_stamp_scale *scale, int64_t stamp) {
  return scale->origin + (stamp & ((INT64_C(1) << scale->shift) - 1));
}

#endif

// Collects the rows of many groups, and gives each group's timeline or depth.
//
// Rows are kept as pieces: stretches of one group that match the same steps, in time order. A run of a segment is
// already such stretches end to end, so taking it in copies nothing.
#ifndef EF_FUNNEL_TIMELINES_H
#define EF_FUNNEL_TIMELINES_H

#include "base/vector.h"
#include "funnel/kernels.h"

// Which group each stretch of a batch is in: groups[i] has the rows from bounds[i] - bounds[0] up to the next bound.
typedef struct {
  uint32_t count;
  const uint32_t *groups;
  const uint32_t *bounds;
} ef_grouping;

typedef struct {
  uint32_t count;
  ef_vector times; // rows where it is NULL are left out
  ef_vector steps;
  const int64_t *positions; // given when rows that match no step may be missing though the rules keep them
  const ef_vector *fields;
  bool times_ascend; // within each stretch of the grouping
} ef_timeline_rows;

typedef struct ef_piece ef_piece;
typedef struct ef_piece_source ef_piece_source;

typedef struct {
  uint64_t steps; // those that any of its rows matches
  uint32_t last_piece;
} ef_timeline_head;

typedef struct {
  // Set by the owner; the rest starts as zeros.
  ef_arena *arena;
  const ef_rules *rules;
  const ef_type *field_types;
  uint32_t field_count;
  bool copies; // whether rows are copied, or outlive the collection

  EF_LIST(ef_timeline_head) heads;
  EF_LIST(ef_piece) pieces; // piece 0 stands for none
  EF_LIST(ef_piece_source) sources;
  EF_LIST(ef_event) events;
  EF_LIST(ef_event) spare_events;
  EF_LIST(int64_t) words;
} ef_timelines;

// Makes sure of the groups below `count`, which start with no rows.
void ef_timelines_extend(ef_timelines *timelines, uint32_t count);
void ef_timelines_add(ef_timelines *timelines, const ef_timeline_rows *rows, const ef_grouping *grouping);

// Valid until the next call for any group.
ef_timeline ef_timelines_get(ef_timelines *timelines, uint32_t group);
ef_value ef_event_field(const ef_timelines *timelines, const ef_event *event, uint32_t field);

// Groups that have the same steps take the same branches, so it pays to match them together.
typedef struct {
  uint8_t *possible;      // for each group from the first, how many steps it has rows for, without a gap
  uint32_t *order;        // those indexes, ascending by that
  uint32_t shallow_count; // of groups with fewer than 2
} ef_groups_by_reach;

ef_groups_by_reach ef_timelines_by_reach(const ef_timelines *timelines, uint32_t first, uint32_t count,
                                         ef_arena *arena);

// These take the kernels where they apply. The depths equal those of ef_match on the timelines.
uint32_t ef_timelines_depth(ef_timelines *timelines, uint32_t group);
const uint8_t *ef_timelines_depths(ef_timelines *timelines, uint32_t first, uint32_t count, ef_arena *arena);
// Lists the rows of the first `count` steps, which must each have some, as ef_timelines_get is valid. False if some row
// matches two steps, or lacks a position that the rules need.
bool ef_timelines_list_steps(ef_timelines *timelines, uint32_t group, uint32_t count, ef_step_rows *steps);
// The first field of the row that comes first of those at a time that match just this step.
ef_value ef_timelines_first_field(const ef_timelines *timelines, uint32_t group, uint32_t step, int64_t time);

void ef_timelines_save(ef_timelines *timelines, uint32_t group, ef_buffer *state);
void ef_timelines_load(ef_timelines *timelines, uint32_t group, ef_cursor *state);

#endif

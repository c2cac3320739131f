// Collects the rows of many groups, and gives each group's timeline.
//
// Rows are kept in ranges: consecutive rows of one group that match the same steps, in time order. A segment's run is
// such ranges end to end, so taking it in copies nothing. A timeline is merged from them only when it is asked for.
#ifndef EF_FUNNEL_TIMELINES_H
#define EF_FUNNEL_TIMELINES_H

#include "base/offsets.h"
#include "base/row_groups.h"
#include "base/vector.h"
#include "funnel/matcher.h"

typedef struct {
  uint32_t count;
  ef_vector times; // rows where it is NULL are left out
  ef_vector steps;
  const int64_t *positions; // see segment/run.h; given if they stand in for unmatched rows that were not read
  const ef_vector *fields;
  bool times_ascend;        // within each range of the grouping, since they are decoded from a run
  ef_offsets time_offsets;  // if it has items, they stand in for `times`. They ascend, and `steps` is constant
  ef_numbered_texts *texts; // of the first field, or NULL
  const void *segment;      // as in ef_batch
} ef_timeline_rows;

// The ranges of one batch that match the same steps. The kernels read these without making timelines.
typedef struct {
  uint64_t steps;
  // EF_READ_AHEAD more can be read after these, and after the positions. If there are `offsets`, it is NULL until
  // ef_timelines_widen. Rows of no step may have only positions. They are then in no timeline, but may be a next row.
  const int64_t *times;
  ef_offsets offsets;
  const int64_t *positions;
  const ef_vector *fields;
  ef_numbered_texts *texts; // of the first field, or NULL
  const void *segment;      // as in ef_batch
  ef_row_groups ranges;
} ef_timeline_source;

static inline int64_t ef_source_time(const ef_timeline_source *source, uint32_t row) {
  return source->offsets.items != NULL ? ef_offsets_get(source->offsets, row) : source->times[row];
}

typedef struct ef_timeline_merger ef_timeline_merger;

typedef struct {
  // Set by the owner; the rest starts as zeros.
  ef_arena *arena;
  uint32_t step_count;
  bool keeps_unmatched; // whether rows that match no step belong in timelines
  const ef_type *field_types;
  uint32_t field_count;
  bool copies; // if not, the rows must outlive the collection
  // May be NULL. With positions, the number of each group's rows, read or not. It shows if any follow the last event.
  const uint64_t *row_counts;

  EF_LIST(uint64_t) steps; // for each group, those that any of its rows matches
  EF_LIST(ef_timeline_source) sources;
  ef_index_list only; // set by ef_timelines_narrow
  ef_timeline_merger *merger;
} ef_timelines;

// Creates any missing groups below `count`, with no rows.
void ef_timelines_extend(ef_timelines *timelines, uint32_t count);
void ef_timelines_add(ef_timelines *timelines, const ef_timeline_rows *rows, const ef_row_groups *grouping);
// For each group, how many steps it has rows for, without a gap. No chain is deeper. 64 zeros follow.
uint8_t *ef_timelines_possible_depths(const ef_timelines *timelines, ef_arena *arena);

// In an array with a byte for each group, it marks those that are chosen, and the others are 0. It is a size, so that
// listing takes one addition.
enum {
  EF_CHOSEN = sizeof(uint32_t)
};

// Lists the ranges of the chosen groups, and returns their number. `listed` has room for all.
uint32_t ef_list_ranges(const ef_row_groups *ranges, const uint8_t *chosen, uint32_t *listed);

// A view in which only these groups may be used, so that no time goes into the others. Groups, sources and rows keep
// their numbers.
ef_timelines ef_timelines_narrow(const ef_timelines *timelines, const ef_index_list *groups, ef_arena *arena);
// Gives `times` to the sources that have only offsets.
void ef_timelines_widen(const ef_timelines *timelines);
// Makes it seem that the other groups have no row of any step, so that no time goes into matching them.
void ef_timelines_keep_only(ef_timelines *timelines, const ef_index_list *groups);

// Valid until the next call for any group.
ef_timeline ef_timelines_get(ef_timelines *timelines, uint32_t group);
// These two make no timeline, and set only `source` and `row`. The first gives the group's first row at a time that
// matches just these steps, which must exist. The second moves an event to the row after it, and is false if none is.
ef_event ef_timelines_find(ef_timelines *timelines, uint32_t group, int64_t time, uint64_t steps);
EF_MUST_USE bool ef_timelines_next(ef_timelines *timelines, uint32_t group, ef_event *event);
ef_value ef_event_field(const ef_timelines *timelines, const ef_event *event, uint32_t field);

// The order of rows that are tied but for one field.
int ef_compare_tied_fields(ef_type type, ef_value a, ef_value b);

void ef_timelines_save(ef_timelines *timelines, uint32_t group, ef_buffer *state);
void ef_timelines_load(ef_timelines *timelines, uint32_t group, ef_cursor *state);

#endif

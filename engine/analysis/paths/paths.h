// What users did after an anchor, or before it. docs/paths.md has the rules.
//
// Its spec is {anchor, direction, depth, by, hide, collapse, gap, limit, pathLimit, where, from, to, asOf, timeZone}.
// In place of `anchor` and the last four it may have {funnel, selection}.
//
// Its report is {entered, columns, links, paths, asOf}:
//   columns  for each, [{kind, value, count}...]
//   links    for each column but the last, [{from, to, count}...], with indexes in it and in the next
//   paths    [{values, count}...]
// For the bucket "other" it also has `leftOutValues`, and the table has the breakdown's value.
//
// Its table "paths" has a row for each anchor: user, id, time, and the path's names as name0, name1 and so on. They are
// NULL after its end.
#ifndef EF_ANALYSIS_PATHS_PATHS_H
#define EF_ANALYSIS_PATHS_PATHS_H

#include "analysis/batches.h"
#include "analysis/paths/chain_selection.h"
#include "analysis/paths/path_counts.h"

typedef struct {
  // For anchors in a funnel. It comes first, as subjects.h needs.
  ef_funnel funnel;
  ef_chain_selection selection;
  uint32_t where_field; // whether a row passes the paths' own `where`; UINT32_MAX if there is none

  uint32_t name_field;
  ef_type name_type;
  const ef_expr *is_hidden; // a test of a name, or NULL
  bool goes_back;
  bool collapses;
  uint64_t gap;
  uint32_t depth;
  uint32_t limit;
  uint32_t path_limit;
} ef_paths;

// The bits of a row's mask of steps, if the anchor is one step.
enum {
  EF_MAY_BE_ANCHOR = 1,
  EF_MAY_BE_IN_PATH = 2
};

// A row at the anchor's time, or on the side of it that the path takes.
typedef struct {
  uint64_t distance; // in time
  const ef_vector *names;
  uint32_t row;
} ef_nearby_row;

// One anchor's. The rows may be in any order, and the anchor is among them.
typedef struct {
  ef_value name;
  ef_nearby_row *rows;
  uint32_t count;
} ef_surroundings;

// A path while it is followed.
typedef struct {
  uint32_t *codes; // with room for the depth. Those from `length` on are not set
  uint32_t length;
  uint32_t previous; // the code of the last name, the anchor's included
  uint64_t reached;  // the distance of the last row that it took or passed over
} ef_path;

// Takes the name of the next row, or passes over it, with no branch. The path is shorter than the depth.
static inline void ef_path_meet(ef_path *path, uint32_t code, bool collapses) {
  uint32_t is_shown = code != EF_PATH_ENDED;
  path->codes[path->length] = code;
  path->length += is_shown & ((uint32_t)(code != path->previous) | !collapses);
  path->previous = is_shown ? code : path->previous;
}

// It reorders the rows.
ef_path ef_follow_path(const ef_paths *paths, ef_path_names *names, ef_surroundings around, uint32_t *codes);

// From each user's first row of a step, and from a funnel's chains.
void ef_paths_visit_batches(ef_batches *batches);
void ef_paths_visit_subject(const ef_subject *subject);

// `left_out` has the values that the bucket "other" leaves out, or is NULL for any other anchor.
void ef_paths_report(const ef_analysis *analysis, const ef_path_counts *counts, const ef_key_table *left_out,
                     ef_buffer *reply);

#endif

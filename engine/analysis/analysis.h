// The seam. An analysis is three functions:
//
//   bind     turns a spec into what is scanned, and says how its rows are tallied
//   visit    looks at one person's timeline, and adds rows
//   report   writes the reply from the tallies, once those of all shards are merged
//
// The seam does the rest: it makes the plan, filters by the spec's `users`, collects timelines, and saves and merges
// the tallies as the query's state. If the host asks for a table, SQL selects from the rows in place of the tallies.
#ifndef EF_ANALYSIS_ANALYSIS_H
#define EF_ANALYSIS_ANALYSIS_H

#include "funnel/traced_chains.h"
#include "sql/binder.h"

typedef struct ef_analysis ef_analysis;
typedef struct ef_visit ef_visit;
typedef struct ef_batches ef_batches;
typedef struct ef_tallies ef_tallies;
typedef struct ef_funnel_extension ef_funnel_extension;

typedef struct {
  const char *name;
  // `table` is the context's, or a null. It fails by setting the binder's error.
  void (*bind)(ef_analysis *analysis, ef_binder *binder, const ef_tagged *spec, const ef_tagged *table);
  // See visit.h.
  void (*visit)(ef_visit *visit);
  // Appends one value to the reply. See tallies.h.
  void (*report)(const ef_analysis *analysis, ef_tallies *tallies, ef_buffer *reply);
  // May be NULL. If `visit` gives a row for each chain, with its depth, start and deadline, this can stand in for it on
  // many persons at once. It sets the analysis's own slots in `columns`, which start as NULL.
  void (*visit_chains)(ef_visit *visit, const ef_chains *chains, ef_vector *columns);
  // In place of `visit`, if `bind` chooses the visitor of batches.h.
  void (*visit_batches)(ef_batches *batches);
} ef_analysis_kind;

// The slots that every row has. None is NULL.
enum {
  EF_ROW_USER,
  EF_ROW_CELL,     // which of its key's cells it counts in, from 1. For a funnel it is the depth
  EF_ROW_TIME,     // the time of one of its events, as a lower bound on the dataset's newest time
  EF_ROW_DEADLINE, // it is pending while `as_of` is before this. May be EF_NO_DEADLINE
  EF_ROW_OWN,      // the first of the analysis's own
};

// A tally counts every row under the values of some consecutive slots.
typedef struct {
  uint32_t first_slot;
  uint32_t width;
  const ef_type *types;
} ef_tally_key;

// A spec bound to a dataset. It lives in the plan's arena. `bind` fills it in, and also sets the filter and the
// treatment of unmatched rows in the plan's scan.
struct ef_analysis {
  const ef_analysis_kind *kind;
  const void *settings;                        // the analysis's own
  const ef_expr *time;                         // the time column; set by the seam
  const ef_funnel_extension *funnel_extension; // the engine's; set by the seam
  bool has_as_of; // if not, `as_of` is the dataset's newest time, which states must not depend on
  int64_t as_of;
  bool follows_newest_time; // its rows depend on that time, which is then part of the fingerprint

  // Its two stages. They start as those of visit.h and tallies.h.
  const ef_operator_kind *visitor;
  const ef_operator_kind *gatherer;

  // What a visit sees.
  const ef_expr *steps;     // from ef_plan_scan_steps
  ef_pattern pattern;       // only `rules.steps` is needed, unless it asks for chains
  ef_expr_list fields;      // what timelines keep of each row, in the order that breaks ties
  uint64_t fieldless_steps; // for batches.h: rows that match no other steps need no fields
  bool needs_events;        // see ef_search_request
  const ef_expr *period;    // of the time column, for ef_visit_period; may be NULL

  // May be NULL. It is called for each range of persons, and returns whether it has done their visits too.
  bool (*visit_range)(ef_visit *visit);
  // May be NULL. A stage after the visits, which gathers the state itself, and gives the rows once that is merged.
  const ef_operator_kind *regrouping;

  // What a visit gives.
  uint32_t row_width;
  ef_relation table; // the rows' columns, if a table was asked for
  EF_LIST(ef_tally_key) tallies;
  EF_LIST(ef_tally_key) direct_tallies; // they count no rows, but what is given to ef_tallies_count
  uint32_t cells_per_key;
  uint32_t sums_per_key;
  uint32_t duration_count;
};

// Copies the types.
void ef_analysis_add_tally(ef_analysis *analysis, ef_arena *arena, uint32_t first_slot, const ef_type *types,
                           uint32_t width);
// Adds a column to the table, for one of the rows' slots. It borrows the name.
void ef_analysis_name_slot(ef_analysis *analysis, ef_arena *arena, const char *name, ef_type type, uint32_t slot);
// Adds "user" and "id", which a list of users needs.
void ef_analysis_name_users(ef_analysis *analysis, ef_arena *arena);
// A condition, which may be NULL, narrowed to the times from `first` to `last`. INT64_MIN and INT64_MAX add no test.
const ef_expr *ef_analysis_between(const ef_analysis *analysis, ef_binder *binder, const ef_expr *condition,
                                   int64_t first, int64_t last);

// For lists of analyses. See library.c.
#define EF_DECLARE_ANALYSIS(kind) extern const ef_analysis_kind kind;
#define EF_LIST_ANALYSIS(kind) &(kind),
// As ef_analysis_new. `kinds` ends with NULL.
EF_MUST_USE ef_query *ef_analysis_among(const ef_analysis_kind *const *kinds, ef_engine *engine,
                                        const ef_schema *schema, const ef_bytes *name, const ef_bytes *spec,
                                        const ef_bytes *context);

#endif

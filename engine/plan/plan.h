// What a query does: a scan, then stages that each take the rows of the one before.
//
// The first stages are local: they see whole users, a range of them at a time, and keep nothing between ranges. The
// next is the gathering stage, whose state is the query's partial state. The rest run once, at the end.
#ifndef EF_PLAN_PLAN_H
#define EF_PLAN_PLAN_H

#include "base/key_table.h"
#include "expr/expr.h"
#include "funnel/matcher.h"

typedef enum {
  EF_CALL_COUNT, // of the rows where its argument is not NULL
  EF_CALL_SUM,
  EF_CALL_AVERAGE,
  EF_CALL_MIN,
  EF_CALL_MAX,
  EF_CALL_SUM_ARRAYS,
  EF_CALL_OF_VALUES, // any other of the library's that has no steps

  // From here on, the first argument is the mask of steps. For these three, the rest are the parts of the key.
  EF_CALL_COUNT_DISTINCT,
  EF_CALL_FUNNEL_COUNT,
  EF_CALL_FUNNEL_SKETCH,

  EF_CALL_RETENTION, // it has no other argument

  // For these, the rest are the time and then any fields.
  EF_CALL_MAX_STEP,
  EF_CALL_MATCH_STEP,
  EF_CALL_COMPLETE_COUNT,
  EF_CALL_DURATION_STATS,
  EF_CALL_EVENTS_EVAL,
} ef_call_kind;

typedef enum {
  EF_STATISTIC_COUNT,
  EF_STATISTIC_AVERAGE,
  EF_STATISTIC_PERCENTILE
} ef_statistic_kind;

// Percentiles are kept as integers, so that ranks are exact.
#define EF_WHOLE_PERCENTILE UINT64_C(100000000)

typedef struct {
  ef_statistic_kind kind;
  uint64_t percentile; // of EF_WHOLE_PERCENTILE
} ef_statistic;

typedef struct ef_library_call ef_library_call;

// A call of an aggregate function.
typedef struct {
  ef_call_kind kind;
  ef_type type;
  ef_unit unit;
  const ef_calendar *calendar; // may be NULL
  ef_expr_list args;
  ef_rules rules; // only `steps`, for functions that ignore time
  uint32_t sketch_entries;
  EF_LIST(ef_statistic) statistics;
  bool is_zero_if_empty;               // what reads its result takes NULL as 0
  bool times_ascend;                   // its time is the scan's time column
  const ef_library_call *library_call; // see aggregate/aggregator.h; NULL for the core's functions
  ef_bytes settings; // for `library_call`. Calls that differ in anything but their arguments differ in these
} ef_call;

static inline bool ef_call_has_steps(const ef_call *call) {
  return call->kind >= EF_CALL_COUNT_DISTINCT;
}

static inline bool ef_call_has_window(const ef_call *call) {
  return call->kind >= EF_CALL_MAX_STEP;
}

// Whether it counts keys that start with the user, which no other range of users can repeat.
static inline bool ef_call_counts_users(const ef_call *call) {
  return (call->kind == EF_CALL_COUNT_DISTINCT || call->kind == EF_CALL_FUNNEL_COUNT) &&
         call->args.items[1]->type == EF_TYPE_USER;
}

typedef struct {
  uint32_t value; // its index in the stage's values
  bool is_descending;
  bool nulls_first;
} ef_ordering;

typedef enum {
  EF_STAGE_FILTER,    // passes on the rows where its one value is true
  EF_STAGE_AGGREGATE, // gives a row for each group: its values, which are the keys, then the results of the calls
  EF_STAGE_SORT,      // gives its values
  EF_STAGE_CUSTOM,    // does what its `custom` part says; it is local if a value is the user
} ef_stage_kind;

typedef struct ef_operator_kind ef_operator_kind;

typedef struct {
  const ef_operator_kind *operator_kind;
  const void *settings;
  uint32_t output_width;
  const char *description;
} ef_custom_stage;

typedef struct {
  ef_stage_kind kind;
  uint32_t input_width;
  ef_expr_list values;
  EF_LIST(ef_call) calls;
  bool can_drop_users;        // no row can make it fail, and it leaves out the users that ef_execution does not admit
  bool counts_results;        // it gives a row for each result of its one call, weighted by how many groups have it
  uint64_t unread_keys;       // a bit for each of an aggregate's first 64 keys that no later stage needs
  EF_LIST(ef_ordering) order; // covers every value, so that ties cannot show the order of the input
  uint64_t offset;
  uint64_t limit;
  ef_custom_stage custom;
  bool streams; // it is a custom stage that, like a filter, keeps nothing and is always local
} ef_stage;

// What becomes of unmatched rows: those that pass WHERE but match no step. Where every call has steps, such a row only
// creates an empty group.
typedef enum {
  EF_UNMATCHED_READ,      // they are read like any other
  EF_UNMATCHED_KEYS,      // only their keys are read
  EF_UNMATCHED_IF_NEEDED, // the same, but only if the gathering stage might gain a group by them
  EF_UNMATCHED_SKIPPED,
} ef_unmatched_rows;

typedef struct ef_merged_steps ef_merged_steps;

// The scan's batches have a slot for each column of the schema, then one for each list of steps.
typedef struct {
  const ef_expr *where;         // may be NULL
  const ef_expr *profile_where; // the terms that test profiles alone, taken out of `where`; may be NULL
  ef_expr_list steps;           // EF_OP_STEPS expressions
  ef_index_list columns;
  ef_index_list key_columns;
  ef_index_list untimed_columns;
  ef_unmatched_rows unmatched_rows;
  uint32_t gathered_column;      // with EF_UNMATCHED_IF_NEEDED: what the gathering stage groups by, or EF_NO_COLUMN
  bool keeps_all;                // unmatched rows matter to a chain, but positions can stand in for them
  bool skips_unmatched_times;    // with positions, a run that matches no step is read with only `untimed_columns`
  bool counts_user_rows;         // with positions, operators also need ef_execution's `row_counts`
  bool suits_bitmaps;            // the stage only counts users, so bitmaps of users can stand in for rows
  uint32_t counted_column;       // if the stage needs only how many rows have each value of it; or EF_NO_COLUMN
  const ef_expr *counted_period; // if the stage only counts the users of each value of this DATETRUNC; or NULL
  uint32_t range_column;         // the stage groups by it and the user, and reads it for nothing else; or EF_NO_COLUMN
  const ef_expr *numbered_text;  // a column of text that the stage looks up for every row; or NULL
  bool frees_batches;      // the stage keeps nothing of a batch, so the next can use its memory, which is in the cache
  bool takes_time_offsets; // only timelines read the time column, so a batch may have `time_offsets` in its place
  bool ignores_unmatched_users;        // the stage ignores a user whose rows match no step, though it reads such rows
  bool names_users;                    // some expression needs the users' keys
  bool ignores_users;                  // no stage needs to know a row's user
  const ef_key_table *user_keys;       // if not NULL, only these users' rows pass
  bool admits_some;                    // each shard's scan narrows its users further, as for a cohort
  const ef_merged_steps *merged_steps; // see scan/merged_reads.h; may be NULL
  int64_t least_time;
  int64_t greatest_time;
} ef_scan_plan;

// A step that asks for a text that may occur nowhere.
typedef struct {
  uint32_t step;
  uint32_t column;
  const ef_text *text;
} ef_expected_text;

typedef struct ef_plan ef_plan;

struct ef_plan {
  ef_arena *arena;
  const ef_schema *schema;
  ef_zone_lookup zones;
  ef_scan_plan scan;
  EF_LIST(ef_stage) stages;
  const char *memory_advice; // what to do if it passes its memory limit; NULL gives advice for SQL
  uint32_t gathering_stage;  // set by ef_plan_optimize
  bool needs_whole_users;
  EF_LIST(ef_expected_text) expected;
  ef_bytes warning;              // about the query's text; may be empty
  EF_LIST(ef_bytes) names;       // of the result's columns, which are the first of the last stage's
  ef_index_list named_columns;   // of the dataset, wherever the query's text has them, even to no effect
  ef_index_list profile_columns; // the same of the profile table. The scan loads them all
  uint64_t clock_hash;           // of what now() and its kin gave; 0 if the query has none
  // Gives an equal condition, with ranges of the time column in place of tests of functions of it. May be NULL.
  const ef_expr *(*bound_times)(ef_plan *plan, const ef_expr *condition);
  uint32_t bounded_tests;
  uint64_t fingerprint;
};

static inline bool ef_stage_is_local(const ef_stage *stage) {
  for (uint32_t i = 0; i < stage->values.count && stage->kind != EF_STAGE_SORT; i++) {
    if (stage->values.items[i]->type == EF_TYPE_USER) {
      return true;
    }
  }
  return stage->kind == EF_STAGE_FILTER || stage->streams;
}

// The slots that the scan fills are numbered: its columns, then its lists of steps.
static inline uint32_t ef_plan_scan_slot(const ef_plan *plan, uint32_t number) {
  const ef_index_list *columns = &plan->scan.columns;
  return number < columns->count ? columns->items[number] : plan->schema->column_count + number - columns->count;
}

// The number of steps in the scan's lists before this one.
static inline uint32_t ef_plan_steps_before(const ef_plan *plan, uint32_t list) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < list; i++) {
    count += plan->scan.steps.items[i]->count;
  }
  return count;
}

// The number of columns that the last stage gives.
uint32_t ef_plan_output_width(const ef_plan *plan);
void ef_plan_add_stage(ef_plan *plan, ef_stage stage);
// Has the scan find a list of steps on packed pages, and returns the column of their masks.
const ef_expr *ef_plan_scan_steps(ef_plan *plan, const ef_expr *steps, bool warns_of_absent_texts);
// Decides what the scan reads, once the stages are bound.
void ef_plan_optimize(ef_plan *plan);
ef_index_list ef_plan_used_columns(const ef_plan *plan, ef_arena *arena);
// Tells apart plans whose states do not merge, given a hash of what the plan was made from.
uint64_t ef_plan_fingerprint(const ef_plan *plan, uint64_t source_hash);
// A measure of what one scanned row can cost: the terms of the expressions that it meets, and a few for reading it.
uint64_t ef_plan_work_per_row(const ef_plan *plan);
// Appends a list of lines of text.
void ef_plan_explain(const ef_plan *plan, ef_buffer *reply);

#endif

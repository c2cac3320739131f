// What a report's buckets are by: up to three columns, or one expression.
#ifndef EF_ANALYSIS_BREAKDOWN_H
#define EF_ANALYSIS_BREAKDOWN_H

#include "analysis/analysis.h"
#include "analysis/spec.h"
#include "analysis/tallies.h"

enum {
  EF_MAX_BREAKDOWN_WIDTH = 3
};

typedef struct {
  uint32_t width;                        // the parts of a bucket's value, or 0 with no breakdown
  uint32_t first_field;                  // the parts are consecutive fields of the analysis
  ef_type types[EF_MAX_BREAKDOWN_WIDTH]; // EF_TYPE_NULL past the width
  bool is_list;                          // the spec has a list of columns, so a value is reported as a list
  uint32_t limit;
} ef_breakdown;

// Reads the spec's `breakdown`, {column or expression, limit}, and adds the parts to the analysis's fields.
ef_breakdown ef_spec_breakdown(ef_spec_reader *self, ef_analysis *analysis);
// Adds the columns "value", "value2" and "value3" to the analysis's table, for the slots from `first_slot` on.
void ef_breakdown_name_slots(const ef_breakdown *breakdown, ef_analysis *analysis, ef_arena *arena,
                             uint32_t first_slot);

// Whether every part is NULL. That bucket follows the other values, and does not count towards the limit.
bool ef_breakdown_is_null(const ef_breakdown *breakdown, const ef_value *parts);
// The values that have a bucket of their own, from a tally of all chains by value. It borrows them.
ef_key_table ef_breakdown_largest(const ef_breakdown *breakdown, const ef_tally *by_value, ef_arena *arena);
// Appends a bucket's value. `parts` is NULL for a bucket that has none, such as "other".
void ef_breakdown_tag(const ef_breakdown *breakdown, const ef_value *parts, ef_buffer *reply);

#endif

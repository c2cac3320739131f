// The rules that only the full engine links: first-time and optional steps, sums, units, first and last touch, and
// experiments. They prepare a person's timeline, and split it into subjects. Nothing in the core may name what is here.
#ifndef EF_ANALYSIS_FUNNEL_EXTENSION_H
#define EF_ANALYSIS_FUNNEL_EXTENSION_H

#include "analysis/funnel/subjects.h"

#define EF_NO_FIELD UINT32_MAX

typedef enum {
  EF_COUNTS_USERS,
  EF_COUNTS_SESSIONS,       // split at gaps
  EF_COUNTS_SESSION_COLUMN, // pairs of a user and a value
  EF_COUNTS_ACCOUNTS,       // values, whoever's rows they are on
} ef_counted;

struct ef_extended_rules {
  uint8_t numbers[EF_MAX_STEPS]; // for each of the spec's steps, its bit in a subject's masks
  uint64_t limits[EF_MAX_STEPS]; // by that bit: the most time from the required step before
  uint64_t first_time_steps;
  ef_counted counted;
  uint64_t session_gap;
  uint32_t where_field; // whether a row passes `where`, if the scan leaves that to be done
  uint32_t variant_field;
  // Of the spec's `part`. Each may be NULL.
  const ef_expr *is_unit;
  const ef_expr *is_variant; // of the value, with `wants_mixed`
  bool wants_mixed;
  bool wants_open; // in place of a variant: those of whom the experiment takes no attempt
  // For the table of members: some accounts, each with its number in the table's list.
  const ef_key_table *accounts;
};

void ef_extension_bind(ef_spec_reader *reader, ef_analysis *analysis, ef_funnel *funnel);
// Sets the subject's `touches` from its timeline, if the attribution needs them.
void ef_subject_find_touches(ef_subject *subject);

// Passes each of the person's sessions to ef_subject_visit. `all` has their rows before `where`.
void ef_visit_sessions(const ef_subject *person, const ef_timeline *all);
// Chooses the quick way to a report by sessions, if the funnel suits it.
void ef_plan_sessions(ef_analysis *analysis, ef_scan_plan *scan);

// Keeps the rows of each account from all shards, and visits the accounts once they are merged. Its settings are an
// ef_analysis.
extern const ef_operator_kind ef_accounts_operator;
// Adds one user's rows of one account.
void ef_accounts_add(ef_operator *accounts, const ef_subject *rows);

#endif

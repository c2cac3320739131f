// What a run's statistics say about a filter.
#include "scan/filter.h"

static ef_verdict verdict_of(bool holds) {
  return holds ? EF_ALWAYS : EF_NEVER;
}

static ef_verdict judge_values(const ef_raw_test *test, int64_t least, int64_t greatest) {
  bool is_within = least >= test->low && greatest <= test->high;
  if (test->tally != NULL && is_within) {
    uint32_t passing = test->tally[greatest - test->low + 1] - test->tally[least - test->low];
    return passing == 0 || passing == greatest - least + 1 ? verdict_of(passing > 0) : EF_SOMETIMES;
  }
  bool is_apart = greatest < test->low || least > test->high;
  return is_within || is_apart ? verdict_of(is_within != test->is_outside) : EF_SOMETIMES;
}

static ef_verdict judge_raw(const ef_raw_test *test, const ef_run *run) {
  const ef_run_column *statistics = ef_run_statistics(run, test->column);
  ef_verdict of_nulls = verdict_of(test->passes_null);
  if (statistics == NULL) {
    return of_nulls;
  }
  ef_verdict of_values = judge_values(test, statistics->least, statistics->greatest);
  return statistics->nulls == 0 || of_values == of_nulls ? of_values : EF_SOMETIMES;
}

bool ef_run_varies(const ef_run *run, uint32_t column) {
  return column == run->segment->schema->user_column || !ef_run_column_is_constant(ef_run_statistics(run, column));
}

void ef_filter_scope_fix(const ef_filter_scope *scope, const ef_run *run, const ef_index_list *columns,
                         ef_arena *arena) {
  for (uint32_t i = 0; i < columns->count; i++) {
    scope->columns[columns->items[i]] = ef_constant_vector(arena, ef_run_constant(run, columns->items[i], arena));
  }
}

// An error leaves it open, to be met again only if a row gets this far.
static ef_verdict judge_evaluated(const ef_filter_scope *scope, const ef_filter *filter, const ef_run *run) {
  for (uint32_t i = 0; i < filter->slots.count; i++) {
    if (ef_run_varies(run, filter->slots.items[i])) {
      return EF_SOMETIMES;
    }
  }
  ef_arena scratch = {0};
  ef_error error = {0};
  ef_filter_scope_fix(scope, run, &filter->slots, &scratch);
  ef_value outcome =
      ef_evaluate(&(ef_evaluator){&scratch, &error, scope->zones, NULL}, filter->expr, scope->columns, 0);
  ef_arena_clear(&scratch);
  return ef_failed(&error) ? EF_SOMETIMES : verdict_of(!outcome.is_null && ef_is_true(outcome) == filter->truth);
}

ef_verdict ef_filter_judge(const ef_filter_scope *scope, const ef_filter *filter, const ef_run *run) {
  if (filter->kind == EF_FILTER_RAW) {
    return judge_raw(&filter->raw, run);
  }
  if (filter->kind == EF_FILTER_EVALUATED) {
    return judge_evaluated(scope, filter, run);
  }
  ef_verdict decider = verdict_of(filter->kind == EF_FILTER_ANY);
  ef_verdict verdict = verdict_of(filter->kind == EF_FILTER_ALL);
  for (uint32_t i = 0; i < filter->part_count && verdict != decider; i++) {
    ef_verdict part = ef_filter_judge(scope, &filter->parts[i], run);
    verdict = part == decider || part == EF_SOMETIMES ? part : verdict;
  }
  return verdict;
}

void ef_filter_list_columns(const ef_filter_scope *scope, const ef_filter *filter, const ef_run *run,
                            ef_index_list *columns) {
  if (ef_filter_judge(scope, filter, run) != EF_SOMETIMES) {
    return;
  }
  ef_arena *arena = run->segment->loader->arena;
  if (filter->kind == EF_FILTER_RAW) {
    ef_slots_add(arena, columns, filter->raw.column);
  }
  for (uint32_t i = 0; i < filter->slots.count; i++) {
    ef_slots_add(arena, columns, filter->slots.items[i]);
  }
  for (uint32_t i = 0; i < filter->part_count; i++) {
    ef_filter_list_columns(scope, &filter->parts[i], run, columns);
  }
}

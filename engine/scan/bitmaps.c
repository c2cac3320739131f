#include "scan/bitmaps.h"

#include "base/limits.h"
#include "operator/aggregate.h"

// ---- Choosing bitmaps ----

static bool add_bitmap_source(const ef_shard_scan *scan, ef_scanned_segment *segment, ef_run *run,
                              ef_bitmap_sources *sources) {
  bool skips_unmatched = scan->plan->scan.unmatched_rows == EF_UNMATCHED_SKIPPED;
  if ((skips_unmatched && ef_judge_steps(scan, segment, run) == EF_NEVER) ||
      ef_filter_judge(&scan->scope, &segment->where, run) == EF_NEVER) {
    return true;
  }
  ef_read read = {.kind = EF_READ_ALL, .segment = segment, .run = run};
  ef_index_list columns = ef_read_columns(scan, &read, &scan->plan->scan.key_columns);
  ef_bitmap_source source = {run, &segment->where, segment->steps, EF_NO_COLUMN, NULL};
  for (uint32_t i = 0; i < columns.count; i++) {
    if (!ef_run_varies(run, columns.items[i])) {
      continue;
    }
    const ef_run_column *statistics = ef_run_statistics(run, columns.items[i]);
    if (source.indexed_column != EF_NO_COLUMN || statistics == NULL || statistics->index.length == 0) {
      return false;
    }
    source.indexed_column = columns.items[i];
  }
  EF_APPEND(scan->arena, *sources, source);
  return true;
}

static bool add_bitmap_sources(const ef_shard_scan *scan, ef_scanned_segment *segment, ef_bitmap_sources *sources) {
  if (add_bitmap_source(scan, segment, &segment->summary, sources)) {
    return true;
  }
  for (uint32_t i = 0; i < segment->segment.head->run_count; i++) {
    if (!add_bitmap_source(scan, segment, &segment->runs[i], sources)) {
      return false;
    }
  }
  return true;
}

bool ef_bitmaps_want(const ef_shard_scan *scan, ef_bitmap_sources *sources) {
  for (uint32_t i = 0; i < scan->segment_count; i++) {
    if (!add_bitmap_sources(scan, &scan->segments[i], sources)) {
      return false;
    }
  }
  const ef_index_list *key_columns = &scan->plan->scan.key_columns;
  for (ef_bitmap_source *source = sources->items; source != NULL && source < sources->items + sources->count;
       source++) {
    ef_segment *segment = source->run->segment;
    if (source->indexed_column == EF_NO_COLUMN) {
      ef_run_want_users(source->run);
    } else {
      source->index = ef_segment_want_page(segment, ef_run_statistics(source->run, source->indexed_column)->index);
    }
    for (uint32_t i = 0; i < key_columns->count; i++) {
      ef_segment_want_dictionary(segment, key_columns->items[i]);
    }
  }
  return true;
}

// ---- Counting: it files the bitmaps by group and step, unites each step's, and intersects the steps ----

typedef EF_LIST(const roaring_bitmap_t *) bitmap_list;

// The users of one group and step.
typedef struct {
  bitmap_list bitmaps;
  uint32_t last_size; // of the last of those, or 0 if it is not known
} step_users;

typedef struct {
  const ef_plan *plan;
  const ef_filter_scope *scope;
  uint32_t step_count; // of all the lists
  const ef_stage *stage;
  const ef_evaluator *evaluator;
  ef_groups groups;
  ef_value *key;
  EF_LIST(step_users) by_step; // for each group, one for each step of each list
  bitmap_list owned;
  const roaring_bitmap_t *exceptions; // the users who are admitted or, with `admits_rest`, are not. NULL admits all
  bool admits_rest;
} counter;

static const roaring_bitmap_t *own(counter *counting, const roaring_bitmap_t *bitmap) {
  EF_APPEND(counting->evaluator->arena, counting->owned, bitmap);
  return bitmap;
}

static void note_admitted(counter *counting, const ef_user_set *admitted) {
  uint32_t words = (admitted->end + 63) / 64;
  uint64_t *exceptions = ef_arena_copy(counting->evaluator->arena, admitted->words, words * sizeof *exceptions);
  for (uint32_t word = 0; word < words && admitted->has_rest; word++) {
    exceptions[word] = ~exceptions[word];
  }
  counting->exceptions = own(counting, ef_bitmap_of_bitset(exceptions, admitted->end));
  counting->admits_rest = admitted->has_rest;
}

static step_users *lists_for_group(counter *counting, const ef_run *run) {
  ef_filter_scope_fix(counting->scope, run, &counting->plan->scan.key_columns, counting->evaluator->arena);
  for (uint32_t i = 0; i < counting->stage->values.count; i++) {
    counting->key[i] = ef_evaluate(counting->evaluator, counting->stage->values.items[i], counting->scope->columns, 0);
  }
  size_t first = (size_t)ef_groups_add(&counting->groups, counting->key) * counting->step_count;
  EF_EXTEND(counting->evaluator->arena, counting->by_step, first + counting->step_count);
  return counting->by_step.items + first;
}

static bool file_bitmap(counter *counting, const ef_bitmap_source *source, const ef_run *run,
                        const roaring_bitmap_t *users, uint32_t size) {
  bool is_as_written = run->segment->remap == NULL && run->segment->mask == NULL;
  ef_verdict passes = ef_filter_judge(counting->scope, source->where, run);
  if (passes != EF_ALWAYS) {
    return passes == EF_NEVER;
  }
  if (run->segment->remap != NULL) {
    users = own(counting, ef_remap_bitmap(run->segment->remap, users));
  }
  if (run->segment->mask != NULL) {
    users = own(counting, roaring_bitmap_andnot(users, run->segment->mask));
    if (roaring_bitmap_is_empty(users)) return true;
  }
  // Rows that are not admitted must not create a group.
  if (counting->exceptions != NULL &&
      (counting->admits_rest ? roaring_bitmap_is_subset(users, counting->exceptions)
                             : !roaring_bitmap_intersect(users, counting->exceptions))) {
    return true;
  }
  step_users *lists = lists_for_group(counting, run);
  for (uint32_t step = 0; step < counting->step_count; step++) {
    ef_verdict matches = ef_filter_judge(counting->scope, &source->steps[step], run);
    if (matches == EF_SOMETIMES) {
      return false;
    }
    if (matches == EF_ALWAYS) {
      EF_APPEND(counting->evaluator->arena, lists[step].bitmaps, users);
      lists[step].last_size = is_as_written ? size : 0;
    }
  }
  return true;
}

static bool file_source(counter *counting, const ef_bitmap_source *source) {
  if (source->index == NULL) {
    const roaring_bitmap_t *users = ef_run_users(source->run);
    return users != NULL && file_bitmap(counting, source, source->run, users, 0);
  }
  const ef_bitmap_index *index = ef_run_index(source->run, source->indexed_column, source->index);
  bool is_sound = index != NULL;
  // Growing the table by steps would cost as much as filling it.
  if (is_sound && counting->stage->values.count > 0) ef_key_table_reserve(&counting->groups.hashed, index->count);
  ef_run narrowed = *source->run;
  for (uint32_t i = 0; is_sound && i < index->count; i++) {
    narrowed.narrowed = &index->items[i].value;
    is_sound = file_bitmap(counting, source, &narrowed, index->items[i].users, index->items[i].user_count);
  }
  return is_sound;
}

static roaring_bitmap_t *admitted_among(const counter *counting, const roaring_bitmap_t *users) {
  return counting->admits_rest ? roaring_bitmap_andnot(users, counting->exceptions)
                               : roaring_bitmap_and(users, counting->exceptions);
}

static void count_steps(const counter *counting, const step_users *lists, uint32_t steps, int64_t *counts) {
  // Counting a bitmap reads all over memory.
  if (steps == 1 && counting->exceptions == NULL && lists->bitmaps.count == 1 && lists->last_size > 0) {
    *counts = lists->last_size;
    return;
  }
  memset(counts, 0, steps * sizeof *counts);
  const roaring_bitmap_t *reached = NULL;
  roaring_bitmap_t *made = NULL;
  for (uint32_t step = 0; step < steps && lists[step].bitmaps.count > 0; step++) {
    const bitmap_list *list = &lists[step].bitmaps;
    roaring_bitmap_t *united = list->count > 1 ? roaring_bitmap_or_many(list->count, list->items) : NULL;
    const roaring_bitmap_t *users = united != NULL ? united : list->items[0];
    if (step == 0 && counting->exceptions == NULL) {
      made = united;
      reached = users;
    } else {
      roaring_bitmap_t *narrower = step == 0 ? admitted_among(counting, users) : roaring_bitmap_and(reached, users);
      roaring_bitmap_free(made);
      roaring_bitmap_free(united);
      reached = made = narrower;
    }
    counts[step] = (int64_t)roaring_bitmap_get_cardinality(reached);
  }
  roaring_bitmap_free(made);
}

static void add_counts(const counter *counting, ef_operator *aggregate) {
  const ef_plan *plan = counting->plan;
  for (uint32_t call = 0; call < counting->stage->calls.count; call++) {
    uint32_t list = counting->stage->calls.items[call].args.items[0]->slot - plan->schema->column_count;
    uint32_t first_step = ef_plan_steps_before(plan, list);
    for (uint32_t group = 0; group < counting->groups.count; group++) {
      int64_t counts[EF_MAX_STEPS];
      const step_users *lists = counting->by_step.items + (size_t)group * counting->step_count + first_step;
      count_steps(counting, lists, plan->scan.steps.items[list]->count, counts);
      ef_aggregate_add_users(aggregate, ef_groups_key(&counting->groups, group), call, counts);
    }
  }
}

bool ef_bitmaps_count(const ef_shard_scan *scan, const ef_bitmap_sources *sources, ef_operator *aggregate) {
  const ef_user_set *admitted = &scan->users.admitted;
  const ef_stage *stage = aggregate->stage;
  ef_arena *scratch = &aggregate->execution->scratch;
  counter counting = {
      .plan = scan->plan,
      .scope = &scan->scope,
      .step_count = scan->step_count,
      .stage = stage,
      .evaluator = &aggregate->execution->evaluator,
      .groups = ef_groups_new(scratch, ef_expr_types(&stage->values, scratch), stage->values.count, (ef_user_range){0}),
      .key = EF_ARRAY(scratch, ef_value, stage->values.count)};
  counting.groups.hashed.copies = false; // the keys are in the job's pages or in `scratch`
  EF_RESERVE(scratch, counting.by_step, counting.step_count);
  if (!ef_user_set_is_all(admitted)) {
    note_admitted(&counting, admitted);
  }
  bool suffices = true;
  for (uint32_t i = 0; i < sources->count && suffices; i++) {
    suffices = file_source(&counting, &sources->items[i]);
  }
  if (suffices) {
    add_counts(&counting, aggregate);
  }
  for (uint32_t i = 0; i < counting.owned.count; i++) {
    roaring_bitmap_free(counting.owned.items[i]);
  }
  ef_operators_release(aggregate);
  return suffices;
}

// Sums of `retention` over users are counts of set funnels, which bitmaps can answer without reading rows:
//
//   SELECT sum(r[1]), sum(r[3]) FROM (SELECT retention(a, b, c) AS r FROM events GROUP BY user_id)
//
// counts the users who have a row of a, and those who have one of a and one of c. Where bitmaps cannot, as for
// ranges of time, user_marks.c does.
#include "dialect/arrays.h"
#include "dialect/functions.h"
#include "dialect/user_marks.h"
#include "scan/merged_reads.h"

// The user, if the second stage groups by exactly the first one's other keys.
static const ef_expr *user_that_is_summed_over(const ef_stage *each, const ef_stage *total) {
  const ef_expr *user = NULL;
  for (uint32_t i = 0; i < each->values.count; i++) {
    if (each->values.items[i]->type == EF_TYPE_USER) user = each->values.items[i];
  }
  // A stage's keys are distinct.
  bool keeps_others = total->values.count + 1 == each->values.count;
  for (uint32_t i = 0; keeps_others && i < total->values.count; i++) {
    const ef_expr *key = total->values.items[i];
    keeps_others = key->op == EF_OP_COLUMN && key->slot < each->values.count && key->type != EF_TYPE_USER;
  }
  return keeps_others ? user : NULL;
}

// The conditions that a user must each have a row of, to add one to the call. NULL if it is no such call.
static const ef_expr *steps_counted_by(ef_arena *arena, const ef_stage *each, const ef_call *call) {
  const ef_expr *arg = call->args.items[0];
  if (call->kind == EF_CALL_COUNT && arg->op == EF_OP_CONSTANT && !arg->value.is_null) {
    const ef_expr *always = ef_expr_constant(arena, EF_TYPE_BOOLEAN, ef_integer(true));
    return ef_expr_new(arena, EF_OP_STEPS, EF_TYPE_INTEGER, &always, 1);
  }
  if (call->kind != EF_CALL_SUM || !ef_is_subscript(arg) || arg->args[0]->op != EF_OP_COLUMN ||
      arg->args[0]->slot != each->values.count || arg->args[1]->op != EF_OP_CONSTANT) {
    return NULL;
  }
  const ef_expr *conditions = each->calls.items[0].args.items[0];
  int64_t place = arg->args[1]->value.cell.integer;
  if (place < 1 || place > conditions->count) return NULL;
  const ef_expr *steps[] = {conditions->args[0], conditions->args[place - 1]};
  return ef_expr_new(arena, EF_OP_STEPS, EF_TYPE_INTEGER, steps, place > 1 ? 2 : 1);
}

static bool reads_time(const ef_plan *plan, const ef_expr *expr) {
  ef_index_list slots = {0};
  ef_expr_list_slots(expr, plan->arena, &slots);
  for (uint32_t i = 0; i < slots.count; i++) {
    if (slots.items[i] == plan->schema->time_column) return true;
  }
  return false;
}

static void count_retention_from_sets(ef_plan *plan) {
  ef_stage *each = plan->stages.items;
  ef_stage *total = each + 1;
  if (each->calls.count != 1 || each->calls.items[0].kind != EF_CALL_RETENTION || total->kind != EF_STAGE_AGGREGATE)
    return;
  const ef_expr *user = user_that_is_summed_over(each, total);
  // With keys, only bitmaps make set funnels the quicker way, and they seldom answer tests of the time.
  if (user == NULL || (total->values.count > 0 && reads_time(plan, each->calls.items[0].args.items[0]))) return;
  ef_stage counts = {.kind = EF_STAGE_AGGREGATE};
  for (uint32_t i = 0; i < total->values.count; i++) {
    EF_APPEND(plan->arena, counts.values, each->values.items[total->values.items[i]->slot]);
  }
  for (uint32_t i = 0; i < total->calls.count; i++) {
    const ef_call *call = &total->calls.items[i];
    const ef_expr *steps = steps_counted_by(plan->arena, each, call);
    // With no keys there is a group even of no rows, whose count is 0.
    bool may_be_null = call->kind == EF_CALL_SUM && total->values.count == 0 && !call->is_zero_if_empty;
    if (steps == NULL || may_be_null) return;
    ef_call count = {.kind = EF_CALL_COUNT_DISTINCT, .type = EF_TYPE_INTEGER, .rules.steps = steps->count};
    count.library_call = total->values.count == 0 ? &ef_user_marker.base : NULL;
    EF_APPEND(plan->arena, count.args, steps);
    EF_APPEND(plan->arena, count.args, user);
    EF_APPEND(plan->arena, counts.calls, count);
  }
  static const ef_merged_steps any_steps = {.choose_reads = ef_choose_merged_reads, .takes_cells = true};
  plan->scan.merged_steps = total->values.count == 0 ? &any_steps : NULL;
  *total = counts;
  memmove(each, total, --plan->stages.count * sizeof *each);
}

void ef_finish_plan(ef_plan *plan) {
  ef_finish_array_joins(plan);
  count_retention_from_sets(plan);
}

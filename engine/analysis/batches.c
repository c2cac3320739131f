#include "analysis/batches.h"

#include "funnel/timelines.h"

typedef struct {
  ef_operator base;
  ef_batches batches;
} collector;

// ---- Reading the batches ----

bool ef_found_precedes(const ef_batches *batches, const ef_found_row *a, const ef_found_row *b) {
  if (a->time != b->time) {
    return a->time < b->time;
  }
  const ef_expr_list *fields = &batches->analysis->fields;
  int order = 0;
  for (uint32_t i = 0; i < fields->count && order == 0; i++) {
    order = ef_compare_tied_fields(fields->items[i]->type, ef_found_field(a, i), ef_found_field(b, i));
  }
  return order < 0;
}

// Adds the first rows of a batch's users for as long as those have none yet, and returns where it stopped. That is the
// whole of a range's first batch, and of any batch of an event that users do once.
static __attribute__((noinline)) uint32_t add_new_users(const ef_kept_batch *batch, uint32_t first_user,
                                                        ef_found_rows *found) {
  ef_row_groups users = batch->users;
  ef_offsets offsets = batch->offsets;
  uint32_t *of_user = found->of_user;
  uint32_t *user = found->users + found->end;
  ef_found_row *row = found->rows + found->end;
  uint32_t number = found->end;
  const uint32_t *start = users.starts;
#pragma clang loop unroll_count(4)
  for (const uint32_t *id = users.ids, *end = id + users.count; id < end; id++) {
    uint32_t own = *id - first_user;
    if (of_user[own] != 0) break;
    of_user[own] = number++;
    *user++ = own;
    (row++)->time = ef_offsets_get(offsets, *start++ - users.base);
  }
  uint32_t added = number - found->end;
  found->end = number;
  return added;
}

// For a batch whose rows all match, where no field has to break a tie. Whether a user is new takes no branch.
static __attribute__((noinline)) void offer_range_starts(const ef_kept_batch *batch, uint32_t first_user,
                                                         ef_found_rows *found) {
  ef_kept_batch own = *batch;
  uint32_t added = own.times == NULL ? add_new_users(batch, first_user, found) : 0;
  ef_found_rows into = *found;
  for (uint32_t i = added; i < own.users.count; i++) {
    uint32_t user = own.users.ids[i] - first_user;
    uint32_t known = into.of_user[user];
    uint32_t number = known != 0 ? known : into.end;
    into.end += known == 0;
    into.of_user[user] = number;
    into.users[number] = user;
    into.rows[number].time = EF_MIN(into.rows[known].time, ef_row_time(own, ef_range_start(&own.users, i)));
  }
  found->end = into.end;
}

static void offer_rows(const ef_batches *batches, const ef_kept_batch *batch, uint64_t step, ef_found_rows *found) {
  ef_row_groups users = batch->users;
  uint32_t first_user = batches->execution->range.first;
  for (uint32_t i = 0; i < users.count; i++) {
    uint32_t user = users.ids[i] - first_user;
    uint32_t *number = &found->of_user[user];
    for (uint32_t row = ef_range_start(&users, i); row < ef_range_end(&users, i); row++) {
      ef_found_row offered = {ef_row_time(*batch, row), batch, row};
      if (offered.time > found->rows[*number].time) break;
      if (!ef_row_matches(batch, row, step)) continue;
      if (*number == 0) {
        *number = found->end++;
        found->users[*number] = user;
      } else if (!ef_found_precedes(batches, &offered, &found->rows[*number])) {
        continue;
      }
      found->rows[*number] = offered;
    }
  }
}

ef_found_rows ef_first_rows(const ef_batches *batches, uint64_t step) {
  ef_user_range range = batches->execution->range;
  ef_arena *scratch = &batches->execution->scratch;
  ef_found_rows found = {.end = 1,
                         .rows = EF_ARRAY(scratch, ef_found_row, range.count + 1),
                         .users = EF_ARRAY(scratch, uint32_t, range.count + 1),
                         .of_user = EF_ZEROS(scratch, uint32_t, range.count)};
  found.rows[0] = (ef_found_row){.time = INT64_MAX};
  for (const ef_kept_batch *batch = batches->list.items; batch < batches->list.items + batches->list.count; batch++) {
    if (!ef_may_match(batch, step)) continue;
    if (ef_vector_is_constant(&batch->steps) && batches->analysis->fields.count == 0) {
      offer_range_starts(batch, range.first, &found);
    } else {
      offer_rows(batches, batch, step, &found);
    }
  }
  return found;
}

const uint32_t *ef_user_moves(ef_batches *batches, const ef_kept_batch *batch) {
  if (batches->user_moves == NULL) {
    batches->user_moves = EF_ARRAY(&batches->execution->scratch, uint32_t, batches->most_rows);
  }
  uint32_t *moves = memset(batches->user_moves, 0, batch->rows * sizeof *moves);
  ef_row_groups users = batch->users;
  uint32_t before = batches->execution->range.first;
#pragma clang loop unroll_count(4)
  for (uint32_t i = 0; i < users.count; i++) {
    moves[ef_range_start(&users, i)] = users.ids[i] - before;
    before = users.ids[i];
  }
  return moves;
}

// ---- The table ----

ef_table_rows ef_table_rows_begin(const ef_batches *batches, uint32_t most_rows) {
  ef_arena *scratch = &batches->execution->scratch;
  ef_table_rows rows = {batches, EF_ARRAY(scratch, ef_vector_builder, batches->analysis->row_width), 0};
  for (uint32_t slot = 0; slot < batches->analysis->row_width; slot++) {
    rows.columns[slot] = ef_vector_begin(scratch, most_rows);
  }
  return rows;
}

void ef_table_rows_add(ef_table_rows *rows, uint32_t user, int64_t time, const ef_value *own) {
  const ef_value common[EF_ROW_OWN] = {[EF_ROW_USER] = ef_integer(rows->batches->execution->range.first + user),
                                       [EF_ROW_CELL] = ef_integer(1),
                                       [EF_ROW_TIME] = ef_integer(time),
                                       [EF_ROW_DEADLINE] = ef_integer(EF_NO_DEADLINE)};
  for (uint32_t slot = 0; slot < rows->batches->analysis->row_width; slot++) {
    ef_vector_set(&rows->columns[slot], rows->count, slot < EF_ROW_OWN ? common[slot] : own[slot - EF_ROW_OWN]);
  }
  rows->count++;
}

void ef_table_rows_end(const ef_table_rows *rows) {
  const ef_batches *batches = rows->batches;
  uint32_t width = batches->analysis->row_width;
  ef_batch batch = {.rows = rows->count, .columns = EF_ARRAY(&batches->execution->scratch, ef_vector, width)};
  for (uint32_t slot = 0; slot < width; slot++) {
    batch.columns[slot] = ef_vector_end(&rows->columns[slot]);
  }
  ef_operator_push(batches->next, &batch);
}

// ---- The operator ----

static const int64_t *times_of(const ef_vector *times, uint32_t rows, ef_arena *arena) {
  if (!ef_vector_is_constant(times)) {
    return &times->cells->integer;
  }
  int64_t *repeated = EF_ARRAY(arena, int64_t, rows);
  for (uint32_t row = 0; row < rows; row++) {
    repeated[row] = times->cells->integer;
  }
  return repeated;
}

static void push(ef_operator *base, ef_batch *batch) {
  ef_batches *batches = &((collector *)base)->batches;
  const ef_analysis *analysis = base->stage->custom.settings;
  ef_arena *scratch = &base->execution->scratch;
  ef_vector *fields = EF_ARRAY(scratch, ef_vector, analysis->fields.count);
  ef_vector steps = batch->columns[analysis->steps->slot];
  bool needs_fields =
      !ef_vector_is_constant(&steps) || ((uint64_t)steps.cells->integer & ~analysis->fieldless_steps) != 0;
  for (uint32_t i = 0; i < analysis->fields.count && needs_fields; i++) {
    fields[i] = ef_batch_evaluate(base->execution, batch, analysis->fields.items[i]);
  }
  bool has_offsets = batch->time_offsets.items != NULL;
  ef_kept_batch kept = {.rows = batch->rows,
                        .users = batch->users,
                        .times =
                            has_offsets ? NULL : times_of(&batch->columns[analysis->time->slot], batch->rows, scratch),
                        .offsets = batch->time_offsets,
                        .steps = steps,
                        .fields = fields};
  EF_APPEND(scratch, batches->list, kept);
  batches->most_rows = EF_MAX(batches->most_rows, batch->rows);
}

static void end_users(ef_operator *base) {
  ef_batches *batches = &((collector *)base)->batches;
  if (batches->list.count > 0 && !ef_failed(base->execution->evaluator.error)) {
    batches->analysis = base->stage->custom.settings;
    batches->execution = base->execution;
    batches->next = base->next;
    batches->analysis->kind->visit_batches(batches);
  }
  *batches = (ef_batches){0};
}

const ef_operator_kind ef_batches_operator = {.size = sizeof(collector), .push = push, .end_users = end_users};

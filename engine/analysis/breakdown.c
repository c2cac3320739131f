#include "analysis/breakdown.h"

static void add_part(ef_breakdown *breakdown, ef_analysis *analysis, ef_arena *arena, const ef_expr *part) {
  breakdown->types[breakdown->width++] = part->type;
  EF_APPEND(arena, analysis->fields, part);
}

ef_breakdown ef_spec_breakdown(ef_spec_reader *self, ef_analysis *analysis) {
  ef_arena *arena = self->binder->arena;
  ef_breakdown breakdown = {.first_field = analysis->fields.count};
  const ef_tagged *given = ef_spec_enter(self, self->spec, "breakdown");
  if (given->tag == EF_TAG_NULL) {
    return breakdown;
  }
  const ef_tagged *column = ef_tagged_field(given, "column");
  breakdown.is_list = column->tag == EF_TAG_LIST && column->count > 0 && column->count <= EF_MAX_BREAKDOWN_WIDTH;
  if (breakdown.is_list) {
    for (uint32_t i = 0; i < column->count; i++) {
      ef_spec_enter_item(self, "breakdown.column", i, "");
      add_part(&breakdown, analysis, arena, ef_spec_column(self, &column->items[i]));
    }
  } else if (column->tag == EF_TAG_NULL) {
    add_part(&breakdown, analysis, arena, ef_spec_expression(self, ef_spec_enter(self, given, "breakdown.expression")));
  } else {
    add_part(&breakdown, analysis, arena, ef_spec_column(self, column));
  }
  const ef_tagged *limit = ef_spec_enter(self, given, "breakdown.limit");
  breakdown.limit = limit->tag == EF_TAG_NULL ? UINT32_MAX : ef_spec_number(self, limit, 1, UINT32_MAX);
  return breakdown;
}

void ef_breakdown_name_slots(const ef_breakdown *breakdown, ef_analysis *analysis, ef_arena *arena,
                             uint32_t first_slot) {
  static const char *const names[EF_MAX_BREAKDOWN_WIDTH] = {"value", "value2", "value3"};
  for (uint32_t i = 0; i < breakdown->width && i < EF_COUNT_OF(names); i++) {
    const ef_expr *part = ef_expr_column(arena, breakdown->types[i], EF_UNIT_NONE, first_slot + i);
    EF_APPEND(arena, analysis->table, (ef_named_value){ef_string(names[i]), part});
  }
}

bool ef_breakdown_is_null(const ef_breakdown *breakdown, const ef_value *parts) {
  bool is_null = true;
  for (uint32_t i = 0; i < breakdown->width; i++) {
    is_null &= parts[i].is_null;
  }
  return is_null;
}

ef_key_table ef_breakdown_largest(const ef_breakdown *breakdown, const ef_tally *by_value, ef_arena *arena) {
  ef_key_table largest = ef_key_table_new(arena, by_value->keys.hashed.types, breakdown->width, false);
  const uint32_t *order = ef_tally_order_by_size(by_value, arena);
  for (uint32_t i = 0; i < by_value->keys.count && largest.count < breakdown->limit; i++) {
    const ef_value *value = ef_groups_key(&by_value->keys, order[i]);
    if (!ef_breakdown_is_null(breakdown, value)) {
      ef_key_table_add(&largest, value);
    }
  }
  return largest;
}

void ef_breakdown_tag(const ef_breakdown *breakdown, const ef_value *parts, ef_buffer *reply) {
  if (parts == NULL) {
    ef_tag_null(reply);
    return;
  }
  if (breakdown->is_list) {
    ef_tag_list(reply, breakdown->width);
  }
  for (uint32_t i = 0; i < breakdown->width; i++) {
    ef_tag_value(reply, breakdown->types[i], parts[i]);
  }
}

#include "base/value.h"

#include <math.h>

#include "base/number.h"

const char *ef_type_name(ef_type type) {
  static const char *const names[] = {"NULL",   "a boolean", "an integer", "a float", "text",
                                      "a user", "an array",  "an array",   "an array"};
  return names[type];
}

ef_value ef_text_new(ef_arena *arena, ef_bytes bytes) {
  ef_text *text = ef_arena_take(arena, sizeof *text + bytes.size);
  uint8_t *copy = (uint8_t *)(text + 1);
  if (bytes.size > 0) {
    memcpy(copy, bytes.data, bytes.size);
  }
  *text = ef_text_over((ef_bytes){copy, bytes.size});
  return ef_pointer(text);
}

ef_array *ef_array_new(ef_arena *arena, uint64_t count) {
  ef_array *array = ef_arena_take_zeroed(arena, sizeof *array + ef_array_size(count, sizeof(ef_cell)));
  array->count = (uint32_t)count;
  return array;
}

ef_value ef_array_item(ef_type array_type, const ef_array *array, uint32_t index) {
  ef_cell cell = array->items[index];
  return (ef_value){cell, array_type == EF_TYPE_TEXT_ARRAY && cell.text == NULL};
}

ef_value ef_value_copy(ef_arena *arena, ef_type type, ef_value value) {
  if (value.is_null) {
    return value;
  }
  if (type == EF_TYPE_TEXT) {
    return ef_text_new(arena, value.cell.text->bytes);
  }
  if (!ef_is_array(type)) {
    return value;
  }
  ef_array *copy = ef_array_new(arena, value.cell.array->count);
  for (uint32_t i = 0; i < copy->count; i++) {
    copy->items[i] = ef_value_copy(arena, ef_item_type(type), ef_array_item(type, value.cell.array, i)).cell;
  }
  return ef_pointer(copy);
}

static int compare_arrays(ef_type type, const ef_array *a, const ef_array *b) {
  for (uint32_t i = 0; i < a->count && i < b->count; i++) {
    int order = ef_value_compare(ef_item_type(type), ef_array_item(type, a, i), ef_array_item(type, b, i));
    if (order != 0) {
      return order;
    }
  }
  return (a->count > b->count) - (a->count < b->count);
}

int ef_value_compare(ef_type type, ef_value a, ef_value b) {
  if (a.is_null || b.is_null) {
    return a.is_null - b.is_null;
  }
  if (type == EF_TYPE_FLOAT) {
    return (a.cell.real > b.cell.real) - (a.cell.real < b.cell.real);
  }
  if (type == EF_TYPE_TEXT) {
    return ef_bytes_compare(a.cell.text->bytes, b.cell.text->bytes);
  }
  if (ef_is_array(type)) {
    return compare_arrays(type, a.cell.array, b.cell.array);
  }
  return (a.cell.integer > b.cell.integer) - (a.cell.integer < b.cell.integer);
}

static bool fits_integer(double real) {
  return real >= -0x1p63 && real < 0x1p63;
}

int ef_compare_integer_to_real(int64_t integer, double real) {
  if (!fits_integer(real)) {
    return real > 0 ? -1 : 1;
  }
  int64_t whole = (int64_t)real;
  if (integer != whole) {
    return integer < whole ? -1 : 1;
  }
  return ((double)whole > real) - ((double)whole < real);
}

uint32_t ef_array_hash(ef_type type, const ef_array *array) {
  uint32_t hash = array->count;
  for (uint32_t i = 0; i < array->count; i++) {
    hash = ef_mix((uint64_t)hash * 31 + ef_value_hash(ef_item_type(type), ef_array_item(type, array, i)));
  }
  return hash;
}

static ef_value cast_to_text(ef_arena *arena, ef_type from, ef_cell cell) {
  char space[EF_NUMBER_TEXT_BYTES];
  if (from == EF_TYPE_BOOLEAN) {
    return ef_text_new(arena, ef_string(cell.integer != 0 ? "true" : "false"));
  }
  return ef_text_new(arena, from == EF_TYPE_FLOAT ? ef_format_float(cell.real, space)
                                                  : ef_format_integer(cell.integer, space));
}

static ef_value cast_from_text(ef_type to, ef_bytes text) {
  if (to == EF_TYPE_BOOLEAN) {
    bool boolean = false;
    return ef_parse_boolean(text, &boolean) ? ef_integer(boolean) : EF_NULL;
  }
  ef_decimal decimal;
  int64_t integer = 0;
  double real = 0;
  if (!ef_decimal_parse(text, &decimal)) {
    return EF_NULL;
  }
  if (to == EF_TYPE_INTEGER && ef_decimal_to_integer(&decimal, &integer)) {
    return ef_integer(integer);
  }
  return ef_decimal_to_float(&decimal, &real) ? ef_value_cast(NULL, EF_TYPE_FLOAT, to, ef_real(real)) : EF_NULL;
}

ef_value ef_value_cast(ef_arena *arena, ef_type from, ef_type to, ef_value value) {
  if (value.is_null || from == to) {
    return value;
  }
  if (to == EF_TYPE_TEXT) {
    return cast_to_text(arena, from, value.cell);
  }
  if (from == EF_TYPE_TEXT) {
    return cast_from_text(to, ef_trim(value.cell.text->bytes));
  }
  if (to == EF_TYPE_BOOLEAN) {
    return ef_integer(value.cell.integer != 0);
  }
  if (to == EF_TYPE_FLOAT) {
    return ef_real((double)value.cell.integer);
  }
  if (from == EF_TYPE_FLOAT) {
    return fits_integer(value.cell.real) ? ef_integer((int64_t)value.cell.real) : EF_NULL;
  }
  return value;
}

void ef_put_value(ef_buffer *buffer, ef_type type, ef_value value) {
  ef_put_u8(buffer, !value.is_null);
  if (value.is_null) {
    return;
  }
  if (type == EF_TYPE_FLOAT) {
    ef_put_u64(buffer, (uint64_t)value.cell.integer);
  } else if (type == EF_TYPE_TEXT) {
    ef_put_sized(buffer, value.cell.text->bytes);
  } else if (ef_is_array(type)) {
    ef_put_varint(buffer, value.cell.array->count);
    for (uint32_t i = 0; i < value.cell.array->count; i++) {
      ef_put_value(buffer, ef_item_type(type), ef_array_item(type, value.cell.array, i));
    }
  } else {
    ef_put_signed(buffer, value.cell.integer);
  }
}

ef_value ef_get_value(ef_cursor *cursor, ef_arena *arena, ef_type type) {
  if (ef_get_u8(cursor) == 0 || !ef_expect(cursor, type != EF_TYPE_NULL)) {
    return EF_NULL;
  }
  if (type == EF_TYPE_FLOAT) {
    ef_value value = ef_integer((int64_t)ef_get_u64(cursor));
    return ef_expect(cursor, isfinite(value.cell.real)) ? value : EF_NULL;
  }
  if (type == EF_TYPE_TEXT) {
    return ef_text_new(arena, ef_get_sized(cursor));
  }
  if (!ef_is_array(type)) {
    return ef_integer(ef_get_signed(cursor));
  }
  ef_array *array = ef_array_new(arena, ef_get_count(cursor));
  for (uint32_t i = 0; i < array->count; i++) {
    array->items[i] = ef_get_value(cursor, arena, ef_item_type(type)).cell;
  }
  return ef_pointer(array);
}

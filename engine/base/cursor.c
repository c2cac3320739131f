#include "base/cursor.h"

#include <string.h>

ef_bytes ef_get(ef_cursor *cursor, uint64_t size) {
  if (!ef_expect(cursor, size <= cursor->left) || size == 0) {
    return (ef_bytes){(const uint8_t *)"", 0};
  }
  ef_bytes bytes = {cursor->next, (uint32_t)size};
  cursor->next += size;
  cursor->left -= (uint32_t)size;
  return bytes;
}

uint8_t ef_get_u8(ef_cursor *cursor) {
  if (!ef_expect(cursor, cursor->left > 0)) {
    return 0;
  }
  cursor->left--;
  return *cursor->next++;
}

uint32_t ef_get_u32(ef_cursor *cursor) {
  uint32_t value = 0;
  ef_bytes bytes = ef_get(cursor, sizeof value);
  if (bytes.size > 0) {
    memcpy(&value, bytes.data, sizeof value);
  }
  return value;
}

uint64_t ef_get_u64(ef_cursor *cursor) {
  uint64_t low = ef_get_u32(cursor);
  return low | (uint64_t)ef_get_u32(cursor) << 32;
}

uint64_t ef_get_varint(ef_cursor *cursor) {
  uint64_t value = 0;
  for (uint32_t shift = 0; shift < 64; shift += 7) {
    uint8_t byte = ef_get_u8(cursor);
    value |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) {
      return cursor->spoiled ? 0 : value;
    }
  }
  ef_expect(cursor, false);
  return 0;
}

int64_t ef_get_signed(ef_cursor *cursor) {
  uint64_t zigzag = ef_get_varint(cursor);
  return (int64_t)((zigzag >> 1) ^ (0 - (zigzag & 1)));
}

ef_bytes ef_get_sized(ef_cursor *cursor) {
  return ef_get(cursor, ef_get_varint(cursor));
}

uint32_t ef_get_bounded(ef_cursor *cursor, uint32_t most) {
  uint64_t value = ef_get_varint(cursor);
  return ef_expect(cursor, value <= most) ? (uint32_t)value : 0;
}

uint32_t ef_get_count(ef_cursor *cursor) {
  uint64_t count = ef_get_varint(cursor);
  return ef_expect(cursor, count <= cursor->left) ? (uint32_t)count : 0;
}

#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
  SHORT_COPY_BYTES = 16
};

static inline void copy_ends(uint8_t *target, const uint8_t *source, size_t size, size_t end_size) {
  memcpy(target, source, end_size);
  memcpy(target + size - end_size, source + size - end_size, end_size);
}

uint8_t *ef_put_space(ef_buffer *buffer, size_t size) {
  EF_RESERVE(buffer->arena, *buffer, size);
  uint8_t *space = buffer->items + buffer->count;
  buffer->count += (uint32_t)size;
  return space;
}

void ef_put(ef_buffer *buffer, const void *source, size_t size) {
  uint8_t *space = ef_put_space(buffer, size);
  const uint8_t *bytes = source;
  // In Wasm, a copy of unknown size is a call to the runtime, which costs more than a short copy itself.
  if (size > SHORT_COPY_BYTES) {
    memcpy(space, bytes, size);
  } else if (size >= 8) {
    copy_ends(space, bytes, size, 8);
  } else if (size >= 4) {
    copy_ends(space, bytes, size, 4);
  } else if (size > 0) {
    copy_ends(space, bytes, size, 1);
    space[size / 2] = bytes[size / 2];
  }
}

void ef_put_u8(ef_buffer *buffer, uint8_t value) {
  *ef_put_space(buffer, 1) = value;
}

void ef_put_u32(ef_buffer *buffer, uint32_t value) {
  memcpy(ef_put_space(buffer, sizeof value), &value, sizeof value);
}

void ef_put_u64(ef_buffer *buffer, uint64_t value) {
  memcpy(ef_put_space(buffer, sizeof value), &value, sizeof value);
}

void ef_put_varint(ef_buffer *buffer, uint64_t value) {
  EF_RESERVE(buffer->arena, *buffer, EF_MAX_VARINT_BYTES);
  uint8_t *next = buffer->items + buffer->count;
  for (; value >= 0x80; value >>= 7) {
    *next++ = (uint8_t)(value | 0x80);
  }
  *next++ = (uint8_t)value;
  buffer->count = (uint32_t)(next - buffer->items);
}

void ef_put_signed(ef_buffer *buffer, int64_t value) {
  ef_put_varint(buffer, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

void ef_put_sized(ef_buffer *buffer, ef_bytes bytes) {
  ef_put_varint(buffer, bytes.size);
  ef_put(buffer, bytes.data, bytes.size);
}

void ef_put_string(ef_buffer *buffer, const char *string) {
  ef_put(buffer, string, strlen(string));
}

void ef_put_format(ef_buffer *buffer, const char *format, ...) {
  char line[500];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  ef_put_string(buffer, line);
}

#include "base/text.h"

#include "base/buffer.h"
#include "base/error.h"

enum {
  LONGEST_SUGGESTED = 100
};

ef_bytes ef_bytes_copy(ef_arena *arena, ef_bytes bytes) {
  return (ef_bytes){ef_arena_copy(arena, bytes.data, bytes.size), bytes.size};
}

// Compares by words, since the C library in Wasm goes byte by byte unless both sides are aligned.
bool ef_bytes_equal(ef_bytes a, ef_bytes b) {
  if (a.size != b.size || a.size < 4) {
    return a.size == b.size && ef_bytes_compare(a, b) == 0;
  }
  if (a.size < 8) {
    return memcmp(a.data, b.data, 4) == 0 && memcmp(a.data + a.size - 4, b.data + a.size - 4, 4) == 0;
  }
  for (uint32_t at = 0; at < a.size - 8; at += 8) {
    if (memcmp(a.data + at, b.data + at, 8) != 0) return false;
  }
  return memcmp(a.data + a.size - 8, b.data + a.size - 8, 8) == 0;
}

int ef_bytes_compare(ef_bytes a, ef_bytes b) {
  uint32_t shared = EF_MIN(a.size, b.size);
  int order = shared > 0 ? memcmp(a.data, b.data, shared) : 0;
  return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

bool ef_equal_ignoring_case(ef_bytes a, ef_bytes b) {
  if (a.size != b.size) {
    return false;
  }
  for (uint32_t i = 0; i < a.size; i++) {
    if (ef_lower(a.data[i]) != ef_lower(b.data[i])) {
      return false;
    }
  }
  return true;
}

bool ef_is_name(ef_bytes text, const char *name) {
  for (uint32_t i = 0; i < text.size; i++) {
    if (text.data[i] == '_') {
      continue;
    }
    name += *name == '_';
    if (*name == '\0' || ef_lower(text.data[i]) != ef_lower((uint8_t)*name)) {
      return false;
    }
    name++;
  }
  return *name == '\0';
}

ef_bytes ef_trim(ef_bytes text) {
  while (text.size > 0 && text.data[0] <= ' ') {
    text = ef_bytes_from(text, 1);
  }
  while (text.size > 0 && text.data[text.size - 1] <= ' ') {
    text.size--;
  }
  return text;
}

ef_bytes ef_split(ef_bytes *rest, uint8_t separator) {
  ef_bytes part = {rest->data, 0};
  while (part.size < rest->size && rest->data[part.size] != separator) {
    part.size++;
  }
  *rest = ef_bytes_from(*rest, EF_MIN(part.size + 1, rest->size));
  return ef_trim(part);
}

static uint32_t edit_distance(ef_bytes a, ef_bytes b) {
  uint32_t row[LONGEST_SUGGESTED + 1];
  for (uint32_t j = 0; j <= b.size; j++) {
    row[j] = j;
  }
  for (uint32_t i = 1; i <= a.size; i++) {
    uint32_t diagonal = row[0];
    row[0] = i;
    for (uint32_t j = 1; j <= b.size; j++) {
      uint32_t replaced = diagonal + (ef_lower(a.data[i - 1]) != ef_lower(b.data[j - 1]));
      uint32_t shifted = EF_MIN(row[j], row[j - 1]) + 1;
      diagonal = row[j];
      row[j] = EF_MIN(replaced, shifted);
    }
  }
  return row[b.size];
}

bool ef_suggest(ef_suggestion *suggestion, ef_bytes candidate) {
  uint32_t longer = EF_MAX(suggestion->word.size, candidate.size);
  if (longer > LONGEST_SUGGESTED) {
    return false;
  }
  uint32_t distance = edit_distance(suggestion->word, candidate);
  if (distance * 2 > longer) {
    return false;
  }
  bool is_nearer = suggestion->nearest.data == NULL || distance < suggestion->distance ||
                   (distance == suggestion->distance && ef_bytes_compare(candidate, suggestion->nearest) < 0);
  if (is_nearer) {
    suggestion->nearest = candidate;
    suggestion->distance = distance;
  }
  return is_nearer;
}

const char *ef_suggestion_hint(ef_arena *arena, const ef_suggestion *suggestion) {
  if (suggestion->nearest.data == NULL) {
    return "";
  }
  ef_buffer hint = {.arena = arena};
  ef_put_format(&hint, "; did you mean \"%.*s\"?", EF_SHOWN(suggestion->nearest));
  ef_put_u8(&hint, 0);
  return (const char *)hint.items;
}

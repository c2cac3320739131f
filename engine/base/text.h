// Operations on UTF-8 text. Letter case is ASCII's.
#ifndef EF_BASE_TEXT_H
#define EF_BASE_TEXT_H

#include <string.h>

#include "base/arena.h"
#include "edgefunnel.h"

static inline ef_bytes ef_string(const char *string) {
  return (ef_bytes){(const uint8_t *)string, (uint32_t)strlen(string)};
}

static inline bool ef_is_digit(uint8_t byte) {
  return byte >= '0' && byte <= '9';
}

static inline uint8_t ef_lower(uint8_t byte) {
  return byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte;
}

static inline ef_bytes ef_bytes_from(ef_bytes bytes, uint32_t start) {
  return (ef_bytes){bytes.data + start, bytes.size - start};
}

ef_bytes ef_bytes_copy(ef_arena *arena, ef_bytes bytes);
bool ef_bytes_equal(ef_bytes a, ef_bytes b);
// By byte, which for UTF-8 is by code point.
int ef_bytes_compare(ef_bytes a, ef_bytes b);
bool ef_equal_ignoring_case(ef_bytes a, ef_bytes b);
// Ignores case and underscores, as the names of functions and options do.
bool ef_is_name(ef_bytes text, const char *name);
ef_bytes ef_trim(ef_bytes text);
// Removes and returns what comes before the first `separator`, trimmed. Takes all of `rest` if there is none.
ef_bytes ef_split(ef_bytes *rest, uint8_t separator);

// Finds the candidate that a mistyped word most likely meant.
typedef struct {
  ef_bytes word;
  ef_bytes nearest; // borrowed; data is NULL while no candidate is near
  uint32_t distance;
} ef_suggestion;

// Returns whether the candidate became the nearest. The outcome does not depend on the order of the candidates.
bool ef_suggest(ef_suggestion *suggestion, ef_bytes candidate);
// `; did you mean "nearest"?`, or "".
const char *ef_suggestion_hint(ef_arena *arena, const ef_suggestion *suggestion);

#endif

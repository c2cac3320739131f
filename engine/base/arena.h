// Memory that is freed all at once. Nearly everything in the engine lives in the arena of its owner.
#ifndef EF_BASE_ARENA_H
#define EF_BASE_ARENA_H

#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

typedef struct ef_arena_block ef_arena_block;

// All zeros is an empty arena. It may be moved by assignment.
typedef struct {
  ef_arena_block *blocks;
  uint8_t *next;
  size_t room;
  size_t size; // bytes taken from the system
} ef_arena;

// Uninitialised, and aligned to 8 bytes.
void *ef_arena_take(ef_arena *arena, size_t size);
void *ef_arena_take_zeroed(ef_arena *arena, size_t size);
void *ef_arena_copy(ef_arena *arena, const void *source, size_t size);
// `memory` is NULL, or came from this arena with exactly `old_size`. The added part is uninitialised.
void *ef_arena_grow(ef_arena *arena, void *memory, size_t old_size, size_t new_size);
// Frees everything. The arena can be used again.
void ef_arena_clear(ef_arena *arena);

#define EF_NEW(arena, type) ((type *)ef_arena_take_zeroed(arena, sizeof(type)))
#define EF_ARRAY(arena, type, count) ((type *)ef_arena_take(arena, ef_array_size(count, sizeof(type))))
#define EF_ZEROS(arena, type, count) ((type *)ef_arena_take_zeroed(arena, ef_array_size(count, sizeof(type))))

// A growing array, always used with the same arena. All zeros is an empty one.
#define EF_LIST(type)  \
  struct {             \
    type *items;       \
    uint32_t count;    \
    uint32_t capacity; \
  }

void *ef_list_grow(ef_arena *arena, void *items, uint32_t *capacity, uint64_t needed, size_t item_size);

// Makes room for `more` items past the count.
#define EF_RESERVE(arena, list, more)                                                                                 \
  do {                                                                                                                \
    uint64_t needed_items = (uint64_t)(list).count + (more);                                                          \
    if (needed_items > (list).capacity || (list).items == NULL) {                                                     \
      (list).items = ef_list_grow(arena, (void *)(list).items, &(list).capacity, needed_items, sizeof *(list).items); \
    }                                                                                                                 \
  } while (0)

#define EF_APPEND(arena, list, ...)             \
  do {                                          \
    EF_RESERVE(arena, list, 1);                 \
    (list).items[(list).count] = (__VA_ARGS__); \
    (list).count++;                             \
  } while (0)

void *ef_list_extend(ef_arena *arena, void *items, uint32_t *count, uint32_t *capacity, uint64_t wanted, size_t size);

// Appends zeroed items until there are at least `wanted`.
#define EF_EXTEND(arena, list, wanted) \
  ((list).items =                      \
       ef_list_extend(arena, (void *)(list).items, &(list).count, &(list).capacity, wanted, sizeof *(list).items))

#define EF_CLEAR(list) ((list).items = NULL, (list).count = 0, (list).capacity = 0)

typedef EF_LIST(uint32_t) ef_index_list;

#define EF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define EF_MAX(a, b) ((a) > (b) ? (a) : (b))
#define EF_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif

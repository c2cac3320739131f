#include "support/allocation.h"

#include <stdlib.h>

bool (*allocation_fails)(void);

static bool fails(void) {
  return allocation_fails != NULL && allocation_fails();
}

void *test_malloc(size_t size) {
  return fails() ? NULL : malloc(size);
}

void *test_calloc(size_t count, size_t size) {
  return fails() ? NULL : calloc(count, size);
}

void *test_realloc(void *memory, size_t size) {
  return fails() ? NULL : realloc(memory, size);
}

void *test_aligned_alloc(size_t alignment, size_t size) {
  return fails() ? NULL : aligned_alloc(alignment, size);
}

// The tests' builds of the engine and CRoaring call these in place of the C library's allocators.
#ifndef EF_TEST_ALLOCATION_H
#define EF_TEST_ALLOCATION_H

#include <stdbool.h>
#include <stddef.h>

// If set, it is asked about each allocation.
extern bool (*allocation_fails)(void);

void *test_malloc(size_t size);
void *test_calloc(size_t count, size_t size);
void *test_realloc(void *memory, size_t size);
void *test_aligned_alloc(size_t alignment, size_t size);

#endif

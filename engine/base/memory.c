#include "base/memory.h"

#include <roaring/roaring.h>
#include <stdlib.h>

#include "edgefunnel.h"

static void (*out_of_memory_handler)(void);

void ef_on_out_of_memory(void (*handler)(void)) {
  out_of_memory_handler = handler;
}

_Noreturn static void out_of_memory(void) {
  if (out_of_memory_handler != NULL) {
    out_of_memory_handler();
  }
  abort();
}

static void *checked(void *memory) {
  if (memory == NULL) {
    out_of_memory();
  }
  return memory;
}

void *ef_allocate_zeroed(size_t size) {
  return checked(calloc(1, size > 0 ? size : 1));
}

void *ef_reallocate(void *memory, size_t size) {
  return checked(realloc(memory, size > 0 ? size : 1));
}

void ef_free(void *memory) {
  free(memory);
}

size_t ef_array_size(uint64_t count, size_t size) {
  if (count > INT32_MAX || count * size > INT32_MAX) {
    out_of_memory();
  }
  return (size_t)count * size;
}

static void *allocate(size_t size) {
  return ef_reallocate(NULL, size);
}

static void *allocate_array(size_t count, size_t size) {
  return ef_allocate_zeroed(ef_array_size(count, size));
}

static void *allocate_aligned(size_t alignment, size_t size) {
  return checked(aligned_alloc(alignment, (size + alignment - 1) / alignment * alignment));
}

void ef_memory_adopt_roaring(void) {
  roaring_init_memory_hook((roaring_memory_t){
      .malloc = allocate,
      .realloc = ef_reallocate,
      .calloc = allocate_array,
      .free = ef_free,
      .aligned_malloc = allocate_aligned,
      .aligned_free = ef_free,
  });
}

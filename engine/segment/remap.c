#include "segment/remap.h"

#include "base/limits.h"
#include "base/sort.h"

void ef_put_remap(ef_buffer *buffer, const ef_remap *remap) {
  ef_put_varint(buffer, remap->count);
  for (uint32_t i = 0; i < remap->count; i++) {
    ef_put_varint(buffer, remap->written[i] - (i > 0 ? remap->written[i - 1] : 0));
    ef_put_signed(buffer, (int64_t)remap->actual[i] - (i > 0 ? remap->actual[i - 1] : 0));
  }
}

const ef_remap *ef_page_remap(ef_page *page, ef_error *error) {
  if (page->parsed != NULL) {
    return page->parsed;
  }
  ef_cursor cursor = ef_page_cursor(page);
  uint32_t count = ef_get_count(&cursor);
  uint32_t *written = EF_ARRAY(&page->arena, uint32_t, count);
  uint32_t *actual = EF_ARRAY(&page->arena, uint32_t, count);
  for (uint32_t i = 0; i < count; i++) {
    uint32_t gap = ef_get_bounded(&cursor, EF_MAX_SHARD_USERS);
    written[i] = (i > 0 ? written[i - 1] : 0) + gap;
    actual[i] = (i > 0 ? actual[i - 1] : 0) + (uint32_t)ef_get_signed(&cursor);
    ef_expect(&cursor, (i == 0 || gap > 0) && written[i] < EF_MAX_SHARD_USERS && actual[i] < EF_MAX_SHARD_USERS);
  }
  if (!ef_expect_end(&cursor)) {
    ef_page_reject(page, error);
    return NULL;
  }
  page->parsed = ef_arena_copy(&page->arena, &(ef_remap){count, written, actual}, sizeof(ef_remap));
  return page->parsed;
}

void ef_remap_users(const ef_remap *remap, uint32_t *users, uint32_t count) {
  uint32_t pair = 0;
  for (uint32_t i = 0; i < count; i++) {
    if (pair < remap->count && remap->written[pair] < users[i]) {
      pair += ef_lower_bound(remap->written + pair, remap->count - pair, users[i]);
    }
    if (pair < remap->count && remap->written[pair] == users[i]) {
      users[i] = remap->actual[pair++];
    }
  }
}

roaring_bitmap_t *ef_remap_bitmap(const ef_remap *remap, const roaring_bitmap_t *users) {
  ef_arena scratch = {0};
  uint32_t count = (uint32_t)roaring_bitmap_get_cardinality(users);
  uint32_t *members = EF_ARRAY(&scratch, uint32_t, count);
  roaring_bitmap_to_uint32_array(users, members);
  ef_remap_users(remap, members, count);
  roaring_bitmap_t *remapped = roaring_bitmap_of_ptr(count, members);
  ef_arena_clear(&scratch);
  return remapped;
}

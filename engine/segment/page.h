// A page is the unit of reading: a byte range of an object that ends in its own checksum.
#ifndef EF_SEGMENT_PAGE_H
#define EF_SEGMENT_PAGE_H

#include <roaring/roaring.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

enum {
  EF_CHECKSUM_BYTES = 8
};

// Where a page lies in its object. A length of 0 means that there is no such page.
typedef struct {
  uint32_t offset;
  uint32_t length;
} ef_extent;

typedef struct ef_page ef_page;

struct ef_page {
  ef_object_kind kind;
  ef_bytes object;
  ef_extent extent;
  uint8_t *bytes;

  // What a reader made of the bytes. It lives in the arena, and is kept for as long as the page is.
  void *parsed;
  ef_arena arena;
  EF_LIST(roaring_bitmap_t *) bitmaps;
  size_t bitmap_bytes;

  // The cache's bookkeeping.
  uint32_t pins;
  bool is_cached;
  bool is_spent; // others were derived from it, so once it is unpinned it is the first to be evicted
  uint32_t hash;
  ef_page *same_bucket;
  ef_page *older;
  ef_page *newer;
};

// It has no bytes yet.
ef_page *ef_page_new(ef_object_kind kind, ef_bytes object, ef_extent extent);
void ef_page_free(ef_page *page);
// Frees the bytes of a pinned page once it is parsed. The parsed form must not point into them.
void ef_page_drop_parsed_bytes(ef_page *page);
size_t ef_page_memory(const ef_page *page);

// Checks the checksum, and first the format version if the page starts its object.
EF_MUST_USE bool ef_page_check(const ef_page *page, ef_error *error);
// The format version of the object that a checked head starts.
uint32_t ef_head_version(const ef_page *head);
// Reads the body of a checked page, which leaves out the object's signature and the checksum.
ef_cursor ef_page_cursor(const ef_page *page);
// Reports a page whose checksum holds but whose content makes no sense. Returns false.
bool ef_page_reject(const ef_page *page, ef_error *error);

// A length-prefixed portable Roaring bitmap with members below `end`. The caller frees it. NULL spoils the cursor.
EF_MUST_USE roaring_bitmap_t *ef_get_bitmap(ef_cursor *cursor, uint32_t end);
// The same, but the page owns it.
EF_MUST_USE const roaring_bitmap_t *ef_page_get_bitmap(ef_page *page, ef_cursor *cursor, uint32_t end);
// Writes the set of the `members`, which may repeat.
void ef_put_bitmap(ef_buffer *buffer, const uint32_t *members, uint32_t count);
// The same for a bitmap, which it frees.
void ef_put_whole_bitmap(ef_buffer *buffer, roaring_bitmap_t *bitmap);
// The members of a bitset that are below `end`. The caller frees it.
roaring_bitmap_t *ef_bitmap_of_bitset(const uint64_t *words, uint32_t end);

// Lays out an object: a head, then pages in the order that they are ended.
typedef struct {
  ef_object_kind kind;
  ef_buffer head;
  ef_buffer pages;
  uint32_t page_start;         // in `pages`, of the page being written
  EF_LIST(ef_extent) unsealed; // in `pages`. Subpages come before their page, whose checksum covers theirs
} ef_object_writer;

ef_object_writer ef_object_begin(ef_arena *arena, ef_object_kind kind);
// For an object that turns out to need more than version 1.
void ef_object_set_version(ef_object_writer *writer, uint32_t version);
// Makes a subpage of what `pages` holds from `start` on, and returns its length.
uint32_t ef_object_end_subpage(ef_object_writer *writer, uint32_t start);
// Makes a page of what was put in `pages` since the last one, and returns its length. An empty page is left out.
uint32_t ef_object_end_page(ef_object_writer *writer);
// Appends the finished object to a reply, and returns the length of its head.
uint32_t ef_object_finish(ef_object_writer *writer, ef_bytes id, ef_buffer *reply);

// Reads a page's length from a head. The page starts at `*offset`, which is advanced to its end.
EF_MUST_USE ef_extent ef_get_extent(ef_cursor *head, uint32_t *offset);

#endif

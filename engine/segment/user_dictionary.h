// A shard's map between user keys and ids, stored as immutable chunks. A chunk's pages are ordered by the hash of the
// key, so looking one user up reads one page of each chunk.
#ifndef EF_SEGMENT_USER_DICTIONARY_H
#define EF_SEGMENT_USER_DICTIONARY_H

#include "base/key_table.h"
#include "segment/loader.h"

typedef struct {
  ef_text key;
  uint32_t id;
} ef_user;

static inline uint32_t ef_shard_of_key(ef_bytes key, uint32_t shard_count) {
  return ef_hash_range(ef_hash(key, 0), shard_count);
}

// Appends a chunk to a reply, and returns the length of its head.
uint32_t ef_chunk_write(const ef_user *users, uint32_t count, ef_bytes id, ef_buffer *reply);

// Read in three steps, with the loader receiving between them.
typedef struct {
  ef_loader *loader;
  const ef_shard *shard;
  ef_page **heads;
  EF_LIST(ef_page *) pages;
} ef_user_dictionary;

ef_user_dictionary ef_user_dictionary_want(ef_loader *loader, const ef_shard *shard);
// Wants the pages that may hold any of the texts in `keys`, or every page if that is NULL.
bool ef_user_dictionary_want_pages(ef_user_dictionary *dictionary, const ef_key_table *keys);
// Visits every user in those pages. Their keys are borrowed from the pages.
bool ef_user_dictionary_visit(const ef_user_dictionary *dictionary, void (*visit)(void *context, const ef_user *user),
                              void *context);

#endif

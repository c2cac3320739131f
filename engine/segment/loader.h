// How jobs get pages. A job tells its loader which pages it wants, and may read them once the host has delivered
// those that the cache lacked.
#ifndef EF_SEGMENT_LOADER_H
#define EF_SEGMENT_LOADER_H

#include "segment/page.h"

enum {
  EF_CACHE_BUCKETS = 1 << 14
};

// Keeps checked pages between jobs. Pages in use are pinned and do not count against the limit. Of the rest, the least
// recently used are evicted first. All zeros but for the limit is an empty cache.
typedef struct {
  size_t limit;
  size_t idle_bytes;
  ef_page *oldest;
  ef_page *newest;
  ef_page *buckets[EF_CACHE_BUCKETS];
} ef_cache;

// Evicts every page that is not pinned.
void ef_cache_clear(ef_cache *cache);

typedef struct {
  ef_cache *cache;
  ef_error *error;
  ef_arena *arena;
  EF_LIST(ef_page *) pinned;
  EF_LIST(ef_page *) missing;
  uint32_t request_bytes;  // how many bytes are worth reading in vain to save a request
  uint32_t extra_requests; // how many the job has spent to read fewer bytes
  uint32_t merged_rows;    // how many the job derives merged runs of
  bool caches_nothing;     // for pages that would only push more useful ones out
} ef_loader;

// The page stays valid until the loader is released. NULL for an empty extent.
EF_MUST_USE ef_page *ef_loader_want(ef_loader *loader, ef_object_kind kind, const ef_object *object, ef_extent extent);
EF_MUST_USE ef_page *ef_loader_want_head(ef_loader *loader, ef_object_kind kind, const ef_object *object);
bool ef_loader_is_cached(const ef_loader *loader, ef_object_kind kind, const ef_object *object, ef_extent extent);
// A page that is not stored, but derived from a segment's. The caller numbers those of a segment, from 0. NULL unless
// it is cached.
EF_MUST_USE ef_page *ef_loader_find_derived(ef_loader *loader, const ef_object *segment, uint32_t number);
// Makes such a page of a copy of the bytes, and caches it. They end in EF_CHECKSUM_BYTES, which are not checked.
ef_page *ef_loader_keep_derived(ef_loader *loader, const ef_object *segment, uint32_t number, ef_bytes bytes);
// Whether to spend more requests to avoid reading some bytes. If so, they are counted. The more a job has spent, the
// more bytes each must save, so that no job makes more than several hundred.
bool ef_loader_spend_requests(ef_loader *loader, uint32_t requests, uint64_t bytes_saved);
// Checks the missing pages, which the host has filled.
EF_MUST_USE bool ef_loader_receive(ef_loader *loader);
// Unpins every page. The loader can be used again.
void ef_loader_release(ef_loader *loader);

#endif

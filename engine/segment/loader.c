#include "segment/loader.h"

#include "base/hash.h"
#include "base/text.h"

enum {
  REQUESTS_PER_DOUBLING = 64,
  MOST_DOUBLINGS = 24
};

// ---- The cache ----

static uint32_t hash_address(ef_bytes object, ef_extent extent) {
  return ef_mix(ef_hash(object, 0) + extent.offset);
}

static ef_page *find(const ef_cache *cache, ef_object_kind kind, ef_bytes object, ef_extent extent) {
  uint32_t hash = hash_address(object, extent);
  for (ef_page *page = cache->buckets[hash % EF_CACHE_BUCKETS]; page != NULL; page = page->same_bucket) {
    if (page->hash == hash && page->kind == kind && page->extent.offset == extent.offset &&
        page->extent.length == extent.length && ef_bytes_equal(page->object, object)) {
      return page;
    }
  }
  return NULL;
}

static void leave_idle_list(ef_cache *cache, ef_page *page) {
  *(page == cache->oldest ? &cache->oldest : &page->older->newer) = page->newer;
  *(page == cache->newest ? &cache->newest : &page->newer->older) = page->older;
  cache->idle_bytes -= ef_page_memory(page);
}

static void evict_down_to(ef_cache *cache, size_t bytes) {
  while (cache->idle_bytes > bytes && cache->oldest != NULL) {
    ef_page *page = cache->oldest;
    leave_idle_list(cache, page);
    ef_page **link = &cache->buckets[page->hash % EF_CACHE_BUCKETS];
    while (*link != page) {
      link = &(*link)->same_bucket;
    }
    *link = page->same_bucket;
    ef_page_free(page);
  }
}

// NULL if the page is not cached.
static ef_page *pin(ef_cache *cache, ef_object_kind kind, ef_bytes object, ef_extent extent) {
  ef_page *page = find(cache, kind, object, extent);
  if (page != NULL && page->pins++ == 0) {
    leave_idle_list(cache, page);
  }
  return page;
}

// Adds a pinned page, unless another job's copy of it got there first.
static void offer(ef_cache *cache, ef_page *page) {
  if (find(cache, page->kind, page->object, page->extent) == NULL) {
    page->hash = hash_address(page->object, page->extent);
    page->same_bucket = cache->buckets[page->hash % EF_CACHE_BUCKETS];
    cache->buckets[page->hash % EF_CACHE_BUCKETS] = page;
    page->is_cached = true;
  }
}

// Takes any pinned page, cached or not, and may free it.
static void unpin(ef_cache *cache, ef_page *page) {
  if (--page->pins > 0) {
    return;
  }
  if (!page->is_cached) {
    ef_page_free(page);
    return;
  }
  page->older = page->is_spent ? NULL : cache->newest;
  page->newer = page->is_spent ? cache->oldest : NULL;
  page->is_spent = false;
  *(page->older == NULL ? &cache->oldest : &page->older->newer) = page;
  *(page->newer == NULL ? &cache->newest : &page->newer->older) = page;
  cache->idle_bytes += ef_page_memory(page);
  evict_down_to(cache, cache->limit);
}

void ef_cache_clear(ef_cache *cache) {
  evict_down_to(cache, 0);
}

// ---- Loaders ----

static ef_page *want(ef_loader *loader, ef_object_kind kind, const ef_object *object, ef_extent extent) {
  ef_page *page = pin(loader->cache, kind, object->id, extent);
  if (page == NULL) {
    page = ef_page_new(kind, object->id, extent);
    page->pins = 1;
    EF_APPEND(loader->arena, loader->missing, page);
  }
  EF_APPEND(loader->arena, loader->pinned, page);
  if (extent.length <= EF_CHECKSUM_BYTES || (uint64_t)extent.offset + extent.length > object->size) {
    ef_page_reject(page, loader->error);
  }
  return page;
}

ef_page *ef_loader_want(ef_loader *loader, ef_object_kind kind, const ef_object *object, ef_extent extent) {
  return extent.length == 0 ? NULL : want(loader, kind, object, extent);
}

ef_page *ef_loader_want_head(ef_loader *loader, ef_object_kind kind, const ef_object *object) {
  return want(loader, kind, object, (ef_extent){0, object->head_size});
}

bool ef_loader_is_cached(const ef_loader *loader, ef_object_kind kind, const ef_object *object, ef_extent extent) {
  return find(loader->cache, kind, object->id, extent) != NULL;
}

// A derived page has an offset at which no stored page starts.
static ef_extent derived_extent(uint32_t number, uint32_t length) {
  return (ef_extent){UINT32_MAX - number, length};
}

ef_page *ef_loader_find_derived(ef_loader *loader, const ef_object *segment, uint32_t number) {
  ef_extent extent = derived_extent(number, 0);
  ef_page *page = loader->cache->buckets[hash_address(segment->id, extent) % EF_CACHE_BUCKETS];
  while (page != NULL && (page->extent.offset != extent.offset || !ef_bytes_equal(page->object, segment->id))) {
    page = page->same_bucket;
  }
  if (page != NULL) {
    EF_APPEND(loader->arena, loader->pinned, pin(loader->cache, page->kind, page->object, page->extent));
  }
  return page;
}

ef_page *ef_loader_keep_derived(ef_loader *loader, const ef_object *segment, uint32_t number, ef_bytes bytes) {
  ef_page *page = ef_page_new(EF_OBJECT_SEGMENT, segment->id, derived_extent(number, bytes.size));
  page->bytes = memcpy(ef_reallocate(NULL, bytes.size), bytes.data, bytes.size);
  page->pins = 1;
  EF_APPEND(loader->arena, loader->pinned, page);
  offer(loader->cache, page);
  return page;
}

bool ef_loader_spend_requests(ef_loader *loader, uint32_t requests, uint64_t bytes_saved) {
  uint32_t doublings = EF_MIN((loader->extra_requests + requests) / REQUESTS_PER_DOUBLING, (uint32_t)MOST_DOUBLINGS);
  if (bytes_saved / requests < (uint64_t)loader->request_bytes << doublings) {
    return false;
  }
  loader->extra_requests += requests;
  return true;
}

bool ef_loader_receive(ef_loader *loader) {
  for (uint32_t i = 0; i < loader->missing.count; i++) {
    if (!ef_page_check(loader->missing.items[i], loader->error)) {
      return false;
    }
    if (!loader->caches_nothing) {
      offer(loader->cache, loader->missing.items[i]);
    }
  }
  loader->missing.count = 0;
  return true;
}

void ef_loader_release(ef_loader *loader) {
  // In reverse, so that heads, which every query reads, are the last to be evicted.
  while (loader->pinned.count > 0) {
    unpin(loader->cache, loader->pinned.items[--loader->pinned.count]);
  }
  loader->missing.count = 0;
}

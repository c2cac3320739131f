// Turns the counts of whole paths into the columns and links of a report, and lists the commonest.
#include "analysis/paths/paths.h"
#include "base/sort.h"

// Counts of names or of paths, by their numbers.
typedef struct {
  const ef_path_counts *paths;
  const uint64_t *counts; // NULL for those of paths
  ef_index_order break_tie;
} ranking;

static int compare_names(const void *context, uint32_t a, uint32_t b) {
  const ef_key_table *names = &((const ranking *)context)->paths->names;
  return ef_value_compare(*names->types, *ef_key_table_get(names, a), *ef_key_table_get(names, b));
}

static int compare_paths(const void *context, uint32_t a, uint32_t b) {
  const ef_path_counts *paths = ((const ranking *)context)->paths;
  int order = 0;
  for (uint32_t i = 0; i < paths->width && order == 0; i++) {
    order = compare_names(context, ef_path_at(paths, a)->codes[i], ef_path_at(paths, b)->codes[i]);
  }
  return order;
}

static uint64_t count_of(const ranking *self, uint32_t number) {
  return self->counts != NULL ? self->counts[number] : ef_path_at(self->paths, number)->anchors;
}

static bool ranks_before(const ranking *self, uint32_t a, uint32_t b) {
  return count_of(self, a) != count_of(self, b) ? count_of(self, a) > count_of(self, b)
                                                : self->break_tie(self, a, b) < 0;
}

// The `limit` numbers with the largest counts, from `first` up to `end`, in order. Most fall short of the last so far,
// and cost one comparison.
static ef_index_list largest(const ranking *self, uint32_t first, uint32_t end, uint32_t limit, ef_arena *arena) {
  ef_index_list top = {.items = EF_ARRAY(arena, uint32_t, limit + 1)};
  for (uint32_t number = first; number < end; number++) {
    if (count_of(self, number) == 0) continue;
    uint32_t place = top.count;
    for (; place > 0 && ranks_before(self, number, top.items[place - 1]); place--) {
      top.items[place] = top.items[place - 1];
    }
    top.items[place] = number;
    top.count = EF_MIN(top.count + 1, limit);
  }
  return top;
}

// Returns how many it put: an empty one is left out.
static uint32_t put_node(const ef_path_counts *paths, const char *kind, uint32_t code, uint64_t count,
                         ef_buffer *reply) {
  if (count == 0) {
    return 0;
  }
  ef_tag_map(reply, 3);
  ef_tag_text(ef_tag_key(reply, "kind"), ef_string(kind));
  ef_tag_value(ef_tag_key(reply, "value"), *paths->names.types, *ef_key_table_get(&paths->names, code));
  ef_tag_integer(ef_tag_key(reply, "count"), (int64_t)count);
  return 1;
}

// Appends a column's nodes, and writes the index of each code's node.
static void put_column(const ef_path_counts *paths, uint32_t column, uint32_t limit, uint32_t *nodes,
                       ef_buffer *reply) {
  ef_arena scratch = {0};
  uint64_t *counts = EF_ZEROS(&scratch, uint64_t, paths->names.count);
  uint64_t others = 0;
  for (uint32_t path = 0; path < paths->path_count; path++) {
    counts[ef_path_at(paths, path)->codes[column]] += ef_path_at(paths, path)->anchors;
    others += ef_path_at(paths, path)->anchors;
  }
  ef_index_list shown = largest(&(ranking){paths, counts, compare_names}, 1, paths->names.count, limit, &scratch);
  for (uint32_t code = 0; code < paths->names.count; code++) {
    nodes[code] = shown.count;
  }
  ef_buffer items = {.arena = &scratch};
  uint32_t count = 0;
  for (uint32_t i = 0; i < shown.count; i++) {
    nodes[shown.items[i]] = i;
    others -= counts[shown.items[i]];
    count += put_node(paths, "value", shown.items[i], counts[shown.items[i]], &items);
  }
  count += put_node(paths, "other", EF_PATH_ENDED, others - counts[EF_PATH_ENDED], &items);
  nodes[EF_PATH_ENDED] = count;
  count += put_node(paths, "ended", EF_PATH_ENDED, counts[EF_PATH_ENDED], &items);
  ef_tag_list(reply, count);
  ef_put(reply, items.items, items.count);
  ef_arena_clear(&scratch);
}

// `from` and `to` have the node of each code in the column and in the next. There are `width` nodes at most.
static void put_links(const ef_path_counts *paths, uint32_t column, const uint32_t *from, const uint32_t *to,
                      uint32_t width, ef_buffer *reply) {
  ef_arena scratch = {0};
  uint64_t *counts = EF_ZEROS(&scratch, uint64_t, width * width);
  for (uint32_t path = 0; path < paths->path_count; path++) {
    const uint32_t *codes = ef_path_at(paths, path)->codes + column;
    counts[from[codes[0]] * width + to[codes[1]]] += ef_path_at(paths, path)->anchors;
  }
  uint32_t link_count = 0;
  for (uint32_t link = 0; link < width * width; link++) {
    link_count += counts[link] > 0;
  }
  ef_tag_list(reply, link_count);
  for (uint32_t link = 0; link < width * width; link++) {
    if (counts[link] == 0) continue;
    ef_tag_map(reply, 3);
    ef_tag_integer(ef_tag_key(reply, "from"), link / width);
    ef_tag_integer(ef_tag_key(reply, "to"), link % width);
    ef_tag_integer(ef_tag_key(reply, "count"), (int64_t)counts[link]);
  }
  ef_arena_clear(&scratch);
}

// Appends two entries to a map.
static void put_columns_and_links(const ef_path_counts *paths, uint32_t limit, ef_buffer *reply) {
  uint32_t *nodes[2] = {EF_ARRAY(reply->arena, uint32_t, paths->names.count),
                        EF_ARRAY(reply->arena, uint32_t, paths->names.count)};
  ef_buffer links = {.arena = reply->arena};
  ef_tag_list(ef_tag_key(&links, "links"), paths->width - 1);
  ef_tag_list(ef_tag_key(reply, "columns"), paths->width);
  for (uint32_t column = 0; column < paths->width; column++) {
    put_column(paths, column, limit, nodes[column % 2], reply);
    if (column > 0) put_links(paths, column - 1, nodes[(column - 1) % 2], nodes[column % 2], limit + 2, &links);
  }
  ef_put(reply, links.items, links.count);
}

static void put_commonest(const ef_path_counts *paths, uint32_t limit, ef_buffer *reply) {
  ranking by_count = {paths, NULL, compare_paths};
  ef_index_list commonest = largest(&by_count, 0, paths->path_count, limit, reply->arena);
  ef_tag_list(reply, commonest.count);
  for (uint32_t i = 0; i < commonest.count; i++) {
    const uint32_t *codes = ef_path_at(paths, commonest.items[i])->codes;
    uint32_t length = 0;
    while (length < paths->width && codes[length] != EF_PATH_ENDED) {
      length++;
    }
    ef_tag_map(reply, 2);
    ef_tag_list(ef_tag_key(reply, "values"), length);
    for (uint32_t column = 0; column < length; column++) {
      ef_tag_value(reply, *paths->names.types, *ef_key_table_get(&paths->names, codes[column]));
    }
    ef_tag_integer(ef_tag_key(reply, "count"), (int64_t)ef_path_at(paths, commonest.items[i])->anchors);
  }
}

void ef_paths_report(const ef_analysis *analysis, const ef_path_counts *counts, const ef_key_table *left_out,
                     ef_buffer *reply) {
  const ef_paths *paths = analysis->settings;
  uint64_t entered = 0;
  for (uint32_t path = 0; path < counts->path_count; path++) {
    entered += ef_path_at(counts, path)->anchors;
  }
  ef_tag_map(reply, 5 + (left_out != NULL));
  ef_tag_integer(ef_tag_key(reply, "entered"), (int64_t)entered);
  put_columns_and_links(counts, paths->limit, reply);
  put_commonest(counts, paths->path_limit, ef_tag_key(reply, "paths"));
  ef_tag_integer(ef_tag_key(reply, "asOf"), analysis->as_of);
  if (left_out != NULL) {
    ef_tag_list(ef_tag_key(reply, "leftOutValues"), left_out->count);
    for (uint32_t i = 0; i < left_out->count; i++) {
      ef_breakdown_tag(&paths->funnel.breakdown, ef_key_table_get(left_out, i), reply);
    }
  }
}

// A segment as one job reads it. Pages are wanted first, and can be read only after ef_loader_receive.
// Reads that meet malformed bytes set the loader's error, and return NULL or NULLs.
#ifndef EF_SEGMENT_SEGMENT_H
#define EF_SEGMENT_SEGMENT_H

#include "base/vector.h"
#include "segment/head.h"
#include "segment/loader.h"
#include "segment/remap.h"

typedef struct {
  ef_loader *loader;
  const ef_schema *schema;
  const ef_segment_ref *ref;
  ef_page *head_page;
  ef_page *remap_page;
  ef_page *mask_page;
  // Set by ef_segment_open.
  const ef_segment_head *head;
  const ef_remap *remap;
  const roaring_bitmap_t *mask; // the users whose rows have moved away, by their ids after the remap; may be NULL
  ef_page_view *dictionaries;   // for each of the head's columns
  ef_page **column_heads;       // the same, or NULL if none is wanted
  ef_numbered_texts *numbered;  // see ef_segment_numbered_texts
} ef_segment;

ef_segment ef_segment_want(ef_loader *loader, const ef_schema *schema, const ef_segment_ref *ref);
EF_MUST_USE bool ef_segment_open(ef_segment *segment);
bool ef_segment_reject(const ef_segment *segment);
EF_MUST_USE ef_page *ef_segment_want_page(const ef_segment *segment, ef_extent extent);

// A segment with many columns and runs gives some columns heads of their own. Its runs seem to lack such a column until
// it has been wanted and then read, so a job must do both for all that it uses. NULL is every column.
// Wanting is done once, straight after opening, since it may move `head`.
void ef_segment_want_columns(ef_segment *segment, const ef_index_list *columns);
EF_MUST_USE bool ef_segment_read_columns(ef_segment *segment);

// Wants the whole dictionary. Does nothing for a column that is not text.
void ef_segment_want_dictionary(ef_segment *segment, uint32_t column);
// Whether the whole dictionary is in the head or was wanted, as ef_segment_dictionary requires.
bool ef_segment_has_dictionary(const ef_segment *segment, const ef_stored_column *stored);
// The texts by code. Their bytes lie end to end.
EF_MUST_USE const ef_text *ef_segment_dictionary(const ef_segment *segment, ef_stored_column *stored);
// NULL unless the column's texts are read from a whole dictionary. A job may ask for only one column.
ef_numbered_texts *ef_segment_numbered_texts(ef_segment *segment, uint32_t column);

// A text to find in a dictionary, or with `is_prefix`, all the texts that start with it.
typedef struct {
  ef_bytes text;
  bool is_prefix;
} ef_text_search;

// The codes from `first` up to `end`. If a search finds none, `first` is still the number of lesser texts.
typedef struct {
  uint32_t first;
  uint32_t end;
} ef_code_range;

// To read less than a whole dictionary, mark what is needed of it, and then call ef_segment_want_marked.
// A marked code can be read by ef_segment_value, and a marked search be made by ef_segment_search.
void ef_segment_mark_code(ef_segment *segment, const ef_stored_column *stored, uint32_t code);
void ef_segment_mark_search(ef_segment *segment, const ef_stored_column *stored, ef_text_search search);
void ef_segment_want_marked(ef_segment *segment);
EF_MUST_USE ef_code_range ef_segment_search(const ef_segment *segment, ef_stored_column *stored, ef_text_search search);
// A separator for each subpage of a divided dictionary but the first. It is above every text before that subpage, and
// not above any in it.
EF_MUST_USE const ef_text *ef_segment_separators(const ef_segment *segment, const ef_stored_column *stored);

// The value, in the schema's type, of a raw integer that lies within the column's range.
EF_MUST_USE ef_value ef_segment_value(const ef_segment *segment, uint32_t column, int64_t raw, ef_arena *arena);

static inline bool ef_segment_hides(const ef_segment *segment, uint32_t user) {
  return segment->mask != NULL && roaring_bitmap_contains(segment->mask, user);
}

#endif

// Turns the values of a table's column into the raw integers that pages hold: see segment/head.h.
#ifndef EF_WRITE_RAW_VALUES_H
#define EF_WRITE_RAW_VALUES_H

#include "write/table.h"

// Returns the scale: the least that holds every value.
uint8_t ef_floats_to_raw(ef_table_column *column);
// Appends the dictionary.
void ef_texts_to_raw(ef_table_column *column, ef_buffer *dictionary);

#endif

// Repeats on the native engine the calls that recorder.mjs saw the Wasm take, and prints each reply.
//
// Standard input has a 32-bit size, and that many bytes of encoded values: the objects, the time zones, and the calls.
// A struct is the list of its fields. Each argument has an allocation of its own, which is freed when the call returns,
// so ASan sees the engine read past an argument or keep one.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "edgefunnel.h"
#include "support/check.h"
#include "support/function_host.h"

enum {
  CACHE_BYTES = 16 << 10, // small, so that pages are evicted
  QUERY_BYTES = 256 << 20,
  MAX_BLOCKS = 1 << 20,
  MAX_QUERIES = 64
};

// ---- Memory that lasts for one call ----

static void *blocks[MAX_BLOCKS];
static uint32_t block_count;
static uint32_t kept_count; // the first blocks have the input, and last to the end

static void *allocate(size_t count, size_t size) {
  CHECK(block_count < MAX_BLOCKS);
  return blocks[block_count++] = calloc(count, size);
}

static void free_blocks(void) {
  while (block_count > kept_count) free(blocks[--block_count]);
}

// ---- Encoded values ----

typedef struct value {
  int64_t integer;
  ef_bytes bytes;
  struct value *items; // of a list, or a map's keys and values in turn
  uint32_t count;
} value;

static void read_into(void *target, size_t size, ef_bytes *source) {
  CHECK(size <= source->size);
  if (size > 0) memcpy(target, source->data, size);
  *source = (ef_bytes){source->data + size, source->size - size};
}

static value parse(ef_bytes *source) {
  value parsed = {0};
  uint8_t tag = 0;
  read_into(&tag, sizeof tag, source);
  if (tag == EF_TAG_INTEGER) {
    read_into(&parsed.integer, sizeof parsed.integer, source);
    return parsed;
  }
  uint32_t count = 0;
  read_into(&count, sizeof count, source);
  if (tag == EF_TAG_TEXT || tag == EF_TAG_BYTES) {
    uint8_t *data = allocate(count, 1);
    read_into(data, count, source);
    parsed.bytes = (ef_bytes){data, count};
    return parsed;
  }
  CHECK(tag == EF_TAG_LIST || tag == EF_TAG_MAP);
  parsed.count = tag == EF_TAG_MAP ? 2 * count : count;
  parsed.items = allocate(parsed.count, sizeof(value));
  for (uint32_t i = 0; i < parsed.count; i++) parsed.items[i] = parse(source);
  return parsed;
}

static bool are_equal(ef_bytes a, ef_bytes b) {
  return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static ef_bytes text_of(const char *string) {
  return (ef_bytes){(const uint8_t *)string, strlen(string)};
}

static bool is_named(value text, const char *name) {
  return are_equal(text.bytes, text_of(name));
}

static const value *find(value map, ef_bytes key) {
  for (uint32_t i = 0; i < map.count; i += 2) {
    if (are_equal(map.items[i].bytes, key)) return &map.items[i + 1];
  }
  return NULL;
}

static value field_of(value map, const char *key) {
  const value *field = find(map, text_of(key));
  CHECK(field != NULL);
  return *field;
}

// ---- Structs ----

// Takes the first item off a list.
static value take(value *list) {
  CHECK(list->count > 0);
  list->count--;
  return *list->items++;
}

static uint32_t take_number(value *fields) {
  return (uint32_t)take(fields).integer;
}

static ef_bytes take_bytes(value *fields) {
  ef_bytes bytes = take(fields).bytes;
  CHECK_EQUAL(take_number(fields), bytes.size);
  return bytes;
}

// Takes the fields of one struct off an array that has `structs_left`.
static value take_struct(value *array, uint32_t structs_left) {
  value fields = {.items = array->items, .count = array->count / structs_left};
  array->items += fields.count;
  array->count -= fields.count;
  return fields;
}

// A field that this file does not know is left zero, so it must have been zero or empty.
static void check_rest_is_empty(value fields, const char *type) {
  while (fields.count > 0) {
    value field = take(&fields);
    if (field.integer != 0 || field.bytes.size > 0 || field.count > 0) {
      check_failed(__FILE__, __LINE__, "%s has a field that this file does not read", type);
    }
  }
}

static ef_bytes bytes_of(value fields) {
  return take_bytes(&fields);
}

static ef_column column_of(value fields) {
  ef_column column = {.name = take_bytes(&fields)};
  column.type = take_number(&fields);
  column.unit = take_number(&fields);
  column.indexed = take_number(&fields);
  check_rest_is_empty(fields, "ef_column");
  return column;
}

static const ef_row_filter *row_filter_of(value fields) {
  if (fields.count == 0) return NULL;
  ef_row_filter *filter = allocate(1, sizeof *filter);
  filter->condition = take_bytes(&fields);
  filter->parameters = take_bytes(&fields);
  check_rest_is_empty(fields, "ef_row_filter");
  return filter;
}

static ef_schema schema_of(value fields) {
  value array = take(&fields);
  uint32_t count = take_number(&fields);
  ef_column *columns = allocate(count, sizeof *columns);
  for (uint32_t i = 0; i < count; i++) columns[i] = column_of(take_struct(&array, count - i));
  ef_schema schema = {.columns = columns, .column_count = count};
  schema.user_column = take_number(&fields);
  schema.time_column = take_number(&fields);
  schema.event_column = take_number(&fields);
  schema.shard_count = take_number(&fields);
  schema.partition = take_number(&fields);
  CHECK_EQUAL(take(&fields).count, 0); // the profile table is not replayed
  schema.column_edits = take_number(&fields);
  schema.row_filter = row_filter_of(take(&fields));
  check_rest_is_empty(fields, "ef_schema");
  return schema;
}

static ef_object take_object(value *fields) {
  ef_object object = {.id = take_bytes(fields)};
  object.size = take_number(fields);
  object.head_size = take_number(fields);
  return object;
}

static ef_segment_ref segment_of(value fields) {
  ef_segment_ref reference = {.segment = take_object(&fields)};
  reference.remap = take_object(&fields);
  reference.mask = take_object(&fields);
  check_rest_is_empty(fields, "ef_segment_ref");
  return reference;
}

static ef_shard shard_of(value fields) {
  ef_shard shard = {.index = take_number(&fields)};
  value array = take(&fields);
  shard.segment_count = take_number(&fields);
  ef_segment_ref *segments = allocate(shard.segment_count, sizeof *segments);
  for (uint32_t i = 0; i < shard.segment_count; i++) {
    segments[i] = segment_of(take_struct(&array, shard.segment_count - i));
  }
  shard.segments = segments;

  array = take(&fields);
  shard.chunk_count = take_number(&fields);
  ef_object *chunks = allocate(shard.chunk_count, sizeof *chunks);
  for (uint32_t i = 0; i < shard.chunk_count; i++) chunks[i] = take_object(&array);
  shard.chunks = chunks;
  check_rest_is_empty(fields, "ef_shard");
  return shard;
}

// ---- The host ----

typedef struct {
  uint8_t *data;
  uint32_t size;
} job_output;

static ef_bytes input; // what is left of it
static ef_engine *engine;
static ef_query *queries[MAX_QUERIES];
static value objects; // a map from ids to bytes
static value zones;   // a map from names to fixed offsets in seconds

static int32_t look_up_zone(const uint8_t *name, uint32_t size, int64_t seconds) {
  (void)seconds;
  const value *offset = find(zones, (ef_bytes){name, size});
  return offset != NULL ? (int32_t)offset->integer : EF_UNKNOWN_ZONE;
}

static void check_succeeded(bool succeeded) {
  if (!succeeded) check_failed(__FILE__, __LINE__, "%s", ef_engine_error(engine)->message);
}

static void hand_in_needs(ef_job *job) {
  ef_bytes reply = *ef_job_needs(job);
  value needs = parse(&reply);
  for (uint32_t i = 0; i < needs.count; i++) {
    const value *object = find(objects, field_of(needs.items[i], "id").bytes);
    int64_t offset = field_of(needs.items[i], "offset").integer;
    int64_t length = field_of(needs.items[i], "length").integer;
    CHECK(object != NULL && offset + length <= object->bytes.size);
    memcpy(ef_job_inbox(job, i), object->bytes.data + offset, length);
  }
}

// Takes the next call off the input if it is ef_scan_admit, which follows the call that made its job.
static void admit_users(ef_job *job) {
  ef_bytes rest = input;
  if (rest.size == 0) return;
  value call = parse(&rest);
  if (!is_named(take(&call), "ef_scan_admit")) return;
  input = rest;
  (void)take_number(&call);
  ef_bytes users = bytes_of(take(&call));
  ef_scan_admit(job, &users);
}

static void append_output(ef_job *job, job_output *output) {
  ef_bytes reply = *ef_job_output(job);
  ef_bytes bytes = parse(&reply).bytes;
  if (bytes.size == 0) return;
  uint8_t *grown = realloc(output->data, (size_t)output->size + bytes.size);
  CHECK(grown != NULL);
  memcpy(grown + output->size, bytes.data, bytes.size);
  *output = (job_output){grown, output->size + bytes.size};
}

// Runs a job to its end, and adds what it outputs to `output`, unless that is NULL.
static void run_job(ef_job *job, job_output *output) {
  check_succeeded(job != NULL);
  admit_users(job);
  for (ef_job_status status = EF_JOB_WORKING; status != EF_JOB_DONE;) {
    if (status == EF_JOB_NEEDS_BYTES) hand_in_needs(job);
    free_blocks();
    status = ef_job_step(job);
    check_succeeded(status != EF_JOB_FAILED);
    if (output != NULL) append_output(job, output);
  }
  ef_job_free(job);
}

static void print_reply(const ef_bytes *reply) {
  check_succeeded(reply != NULL);
  CHECK(fwrite(reply->data, 1, reply->size, stdout) == reply->size);
}

// Prints all that the job outputs as one value.
static void print_output(ef_job *job) {
  job_output output = {0};
  run_job(job, &output);
  CHECK(putchar(EF_TAG_BYTES) != EOF);
  print_reply(&(ef_bytes){(const uint8_t *)&output.size, sizeof output.size});
  if (output.size > 0) print_reply(&(ef_bytes){output.data, output.size});
  free(output.data);
}

static ef_query *new_query(value name, value arguments) {
  ef_schema schema = schema_of(take(&arguments));
  ef_bytes source = bytes_of(take(&arguments));
  ef_bytes values = bytes_of(take(&arguments));
  if (is_named(name, "ef_query_new")) return ef_query_new(engine, &schema, &source, &values);
  ef_bytes context = bytes_of(take(&arguments));
  if (is_named(name, "ef_library_analysis_new"))
    return ef_library_analysis_new(engine, &schema, &source, &values, &context);
  return ef_analysis_new(engine, &schema, &source, &values, &context);
}

// A call is [name, the query's index, ...the other arguments].
static void replay(value call) {
  value name = take(&call);
  uint32_t index = take_number(&call);
  CHECK(index < MAX_QUERIES);
  ef_query *query = queries[index];

  if (is_named(name, "ef_query_new") || is_named(name, "ef_analysis_new") ||
      is_named(name, "ef_library_analysis_new")) {
    queries[index] = new_query(name, call);
    check_succeeded(queries[index] != NULL);
  } else if (is_named(name, "ef_query_free")) {
    ef_query_free(query);
    queries[index] = NULL;
  } else if (is_named(name, "ef_query_scan")) {
    ef_shard shard = shard_of(take(&call));
    run_job(ef_query_scan(query, &shard), NULL);
  } else if (is_named(name, "ef_query_scan_part")) {
    ef_shard shard = shard_of(take(&call));
    run_job(ef_query_scan_part(query, &shard), NULL);
  } else if (is_named(name, "ef_query_seal")) {
    ef_shard shard = shard_of(take(&call));
    run_job(ef_query_seal(query, &shard), NULL);
  } else if (is_named(name, "ef_query_list_rows")) {
    ef_shard shard = shard_of(take(&call));
    print_output(ef_query_list_rows(query, &shard));
  } else if (is_named(name, "ef_query_list_frequent_users")) {
    ef_shard shard = shard_of(take(&call));
    print_output(ef_query_list_frequent_users(query, &shard, take_number(&call)));
  } else if (is_named(name, "ef_query_output_rows")) {
    ef_shard shard = shard_of(take(&call));
    print_output(ef_query_output_rows(query, &shard));
  } else if (is_named(name, "ef_query_output_result")) {
    print_output(ef_query_output_result(query));
  } else if (is_named(name, "ef_query_restrict")) {
    ef_bytes identity = bytes_of(take(&call));
    ef_query_restrict(query, &identity);
  } else if (is_named(name, "ef_query_merge")) {
    ef_bytes state = bytes_of(take(&call));
    check_succeeded(ef_query_merge(query, &state));
  } else if (is_named(name, "ef_query_save")) {
    ef_bytes label = bytes_of(take(&call));
    print_reply(ef_query_save(query, &label));
  } else if (is_named(name, "ef_query_describe")) {
    print_reply(ef_query_describe(query));
  } else if (is_named(name, "ef_query_statistics")) {
    print_reply(ef_query_statistics(query));
  } else if (is_named(name, "ef_query_finish")) {
    print_reply(ef_query_finish(query));
  } else {
    check_failed(__FILE__, __LINE__, "this file does not know %.*s", (int)name.bytes.size, name.bytes.data);
  }
}

static ef_bytes read_standard_input(void) {
  uint32_t size = 0;
  CHECK(fread(&size, sizeof size, 1, stdin) == 1);
  uint8_t *data = allocate(size, 1);
  CHECK(fread(data, 1, size, stdin) == size);
  return (ef_bytes){data, size};
}

int main(void) {
  input = read_standard_input();
  objects = parse(&input);
  zones = parse(&input);
  kept_count = block_count;
  engine = ef_engine_new(CACHE_BYTES, QUERY_BYTES, look_up_zone);
  ef_engine_add_library(engine, &FUNCTION_HOST);
  ef_engine_add_funnel_extension(engine);
  while (input.size > 0) {
    replay(parse(&input));
    free_blocks();
  }
  ef_engine_free(engine);
  return 0;
}

// The edgefunnel engine: packs events into segments and answers queries over them.
//
// It does no I/O. Work that needs stored bytes is a job: the host steps it, and fetches the ranges that it names.
// Every call is synchronous, and an engine with all that was made from it belongs to one thread. Arguments are
// borrowed for the length of a call. A call that fails returns false or NULL and sets the engine's error.
#ifndef EDGEFUNNEL_H
#define EDGEFUNNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const uint8_t *data;
  uint32_t size;
} ef_bytes;

// ---- Errors ----

typedef enum {
  EF_OK,
  EF_ERROR_USAGE,
  EF_ERROR_SQL,
  EF_ERROR_SPEC,
  EF_ERROR_QUERY,
  EF_ERROR_INPUT,
  EF_ERROR_CORRUPT,
  EF_ERROR_VERSION,
  EF_ERROR_STATE,
  EF_ERROR_LIMIT,
} ef_error_code;

#define EF_NO_POSITION UINT32_MAX

typedef struct {
  ef_error_code code;
  uint32_t position; // a byte offset in the SQL text, or EF_NO_POSITION
  char message[504];
} ef_error;

// ---- Engine ----

typedef struct ef_engine ef_engine;

// Gives the seconds that a named time zone is ahead of UTC at an instant, or EF_UNKNOWN_ZONE.
typedef int32_t (*ef_zone_lookup)(const uint8_t *name, uint32_t name_size, int64_t epoch_seconds);
#define EF_UNKNOWN_ZONE INT32_MIN

// CRoaring cannot recover from a failed allocation, so none is survived: the handler is told, then the process aborts.
void ef_on_out_of_memory(void (*handler)(void));

// `cache_bytes` bounds the pages kept between jobs, and `query_bytes` what one query holds in groups and results.
ef_engine *ef_engine_new(uint32_t cache_bytes, uint32_t query_bytes, ef_zone_lookup zones);
// Everything made from the engine must be freed first.
void ef_engine_free(ef_engine *engine);
const ef_error *ef_engine_error(const ef_engine *engine);

// Calls that "reply" return one encoded value, valid until the next such call: a tag byte, then 8 little-endian bytes
// for an integer or float, or a 32-bit count and that many bytes (text, bytes) or values (list).
typedef enum {
  EF_TAG_NULL,
  EF_TAG_FALSE,
  EF_TAG_TRUE,
  EF_TAG_INTEGER,
  EF_TAG_FLOAT,
  EF_TAG_TEXT,
  EF_TAG_BYTES,
  EF_TAG_LIST,
  EF_TAG_INSTANT, // only in parameters: an integer of epoch milliseconds
} ef_tag;

// ---- Datasets ----

typedef enum {
  EF_TYPE_NULL,
  EF_TYPE_BOOLEAN,
  EF_TYPE_INTEGER,
  EF_TYPE_FLOAT,
  EF_TYPE_TEXT,
  // The rest arise only inside queries.
  EF_TYPE_USER, // a user's id within one shard
  EF_TYPE_INTEGER_ARRAY,
  EF_TYPE_FLOAT_ARRAY,
  EF_TYPE_TEXT_ARRAY,
} ef_type;

typedef enum {
  EF_UNIT_NONE,
  EF_UNIT_SECOND,
  EF_UNIT_MILLISECOND,
  EF_UNIT_MICROSECOND,
  EF_UNIT_NANOSECOND
} ef_unit;

typedef enum {
  EF_PERIOD_DAY,
  EF_PERIOD_WEEK,
  EF_PERIOD_MONTH
} ef_period;

#define EF_NO_COLUMN UINT32_MAX

typedef struct {
  ef_bytes name;
  ef_type type;
  ef_unit unit;
  uint32_t indexed;
} ef_column;

typedef struct {
  const ef_column *columns;
  uint32_t column_count;
  uint32_t user_column;
  uint32_t time_column;
  uint32_t event_column; // or EF_NO_COLUMN
  uint32_t shard_count;
  ef_period partition;
} ef_schema;

typedef enum {
  EF_OBJECT_SEGMENT,
  EF_OBJECT_CHUNK,
  EF_OBJECT_REMAP
} ef_object_kind;

typedef struct {
  ef_bytes id; // empty for no object
  uint32_t size;
  uint32_t head_size;
} ef_object;

typedef struct {
  ef_object segment;
  ef_object remap;
} ef_segment_ref;

// Some or all of the objects of one shard.
typedef struct {
  uint32_t index;
  const ef_segment_ref *segments;
  uint32_t segment_count;
  const ef_object *chunks; // the whole user dictionary, if the job reads keys
  uint32_t chunk_count;
} ef_shard;

// ---- Jobs ----

typedef struct ef_job ef_job;

typedef enum {
  EF_JOB_FAILED,
  EF_JOB_DONE,
  EF_JOB_WORKING,
  EF_JOB_NEEDS_BYTES
} ef_job_status;

// Does a bounded piece of work. A job that failed or is done may only be freed.
ef_job_status ef_job_step(ef_job *job);
// Replies [[object kind, object id, offset, length]...]: the ranges to hand in before the next step.
const ef_bytes *ef_job_needs(ef_job *job);
// Where the host must write the bytes of the need with this index.
uint8_t *ef_job_inbox(ef_job *job, uint32_t need);
// Jobs must be freed before the query, builder or roster that they work for.
void ef_job_free(ef_job *job);

// ---- Queries ----

typedef struct ef_query ef_query;

// `parameters` is an encoded list with a value for each "?".
ef_query *ef_query_new(ef_engine *engine, const ef_schema *schema, const ef_bytes *sql, const ef_bytes *parameters);
void ef_query_free(ef_query *query);
// Replies [least time, greatest time, shards or null for all, reads keys, fingerprint, [line of the plan...],
// [each column that the query's own text names...]]. Segments outside those times and shards need not be scanned.
const ef_bytes *ef_query_describe(ef_query *query);
// Adds a whole shard to the query's state. Jobs of one query may be interleaved. If one fails, the query is spoiled.
ef_job *ef_query_scan(ef_query *query, const ef_shard *shard);
// Replies [runs read, runs skipped, rows scanned, shards answered from bitmaps].
const ef_bytes *ef_query_statistics(ef_query *query);
// Replies [[column name...], [[value...]...], [warning...]]. The query may then only be freed.
const ef_bytes *ef_query_finish(ef_query *query);

// ---- The analyst's funnel ----

// Makes a query of a funnel. `spec` is an encoded list, with null for what is left out:
//   [[step...], window, where, from, to, asOf, order, maxStepDuration, strictIncrease, [exclusion...],
//    [held column...], counts attempts, breakdown, trend, users]
//   step = [[event...], where]            exclusion = [[event...], where, after, before]
//   breakdown = [column, step, limit]     trend = [interval, time zone]     users = [are excluded, [key text...]]
//
// `view` is [the dataset's newest time, null] for the report. Its states stay good as that time moves. Its one row is
//   [counts, pending, [time...], [bucket...], [period...], asOf], with a count for each step in `counts` and `pending`
//   time = [count, mean, median, p90, relative error of those two, [[least, end, count]...]], in the time's unit,
//          for the whole funnel and then for each later step from the one before; null where nobody got that far.
//          The last possible bin's end is null.
//   bucket = ["value" | "other" | "unreached", value, counts, pending]       period = [start, counts, pending]
//
// Or it is [newest time, [table, step, SQL, parameters, first, last]], to select from one of two tables instead:
//   "chains" has a row for each chain that is counted: user, id (within the shard), depth, pending, start, value (of
//            the breakdown), period, and unless `step` is 0, has_next and next_event for the row after that step's.
//            If the steps `first` and `last` are given, elapsed is the time between them, or null if it stops sooner.
//   "events" has a row for each event: the dataset's columns, "$place" in the timeline, the masks "$steps" and
//            "$exclusions", and for those in a chain, its number "$chain", the step "$filled", and "$pending".
// Both have the spec's "$window", "$max_step_duration", "$from", "$to" and "$as_of", in the time's unit.
ef_query *ef_funnel_new(ef_engine *engine, const ef_schema *schema, const ef_bytes *spec, const ef_bytes *view);
// Replies with the bytes of a portable 32-bit Roaring bitmap.
const ef_bytes *ef_bitmap_encode(ef_engine *engine, const uint32_t *members, uint32_t count);

// ---- Partial states ----

// Adds some of a shard's segments. What needs all of a user's rows is held back until ef_query_seal.
ef_job *ef_query_scan_part(ef_query *query, const ef_shard *shard);
// Declares that every segment of the shard has been added. Only its index and chunks are used.
ef_job *ef_query_seal(ef_query *query, const ef_shard *shard);
// Replies with the bytes of the query's state. `label` is the host's record of what the state covers.
const ef_bytes *ef_query_save(ef_query *query, const ef_bytes *label);
// Checks a state and replies [fingerprint, label].
const ef_bytes *ef_state_describe(ef_engine *engine, const ef_bytes *state);
bool ef_query_merge(ef_query *query, const ef_bytes *state);

// ---- Writing ----
//
// A sorter takes rows as text, learns which types each column could have, and deals the rows into buckets by user.
// The host keeps the buckets, in memory or on disk. Then, for each shard, a packer takes the buckets that overlap it
// and gives segments, and its roster gives the new part of the user dictionary.
// Buckets and shards are equal ranges of one hash. A sorter or packer on which a call or job failed may only be freed.

#define EF_BUCKET_COUNT 256

typedef struct ef_sorter ef_sorter;

// One column of a batch. The cells lie end to end in `text`; a length of -1 is NULL.
typedef struct {
  uint32_t column;
  const int32_t *lengths;
  const uint8_t *text;
  uint32_t known_floats; // the cells came from binary floats, so need no check for lost digits
} ef_cells;

ef_sorter *ef_sorter_new(ef_engine *engine, uint32_t user_column);
void ef_sorter_free(ef_sorter *sorter);
// The time column is not among `columns`. The user column is, with no NULL or empty cell. Others may be left out.
bool ef_sorter_add(ef_sorter *sorter, uint32_t rows, const int64_t *times, const ef_cells *columns, uint32_t count);
// Replies with the bytes that a bucket has gained since it was last taken. They are whole rows, and may be joined.
const ef_bytes *ef_sorter_take(ef_sorter *sorter, uint32_t bucket);
// Replies, for each column, [has values, then for boolean, integer and float: [fits, prints back alike, a misfit]].
// The list ends at the last column that a batch named. The misfit is null if there is none. A user fits only integer,
// and only if it prints back alike.
const ef_bytes *ef_sorter_types(ef_sorter *sorter);

// The users that a write has met in one shard. It outlives the packer, so that a lost race can be mended.
typedef struct ef_roster ef_roster;

ef_roster *ef_roster_new(ef_engine *engine);
void ef_roster_free(ef_roster *roster);
// Gives each user the id that the shard's chunks hold, or a new one from `next_user` on. The first job to finish
// fixes the ids that segments are written with; later ones prepare a remap.
ef_job *ef_roster_resolve(ef_roster *roster, const ef_shard *shard, uint32_t next_user);
// Replies [bytes, head size, users, end user] for the users that were given new ids, or null if there are none.
const ef_bytes *ef_roster_chunk(ef_roster *roster, const ef_bytes *id);
// Replies with the bytes of the remap from the segments' ids to the latest ones, or null if they agree.
const ef_bytes *ef_roster_remap(ef_roster *roster, const ef_bytes *id);
// Fills a new roster with the users of the chunks, but for the key `except` (empty for none), for ef_roster_chunk.
ef_job *ef_roster_gather(ef_roster *roster, const ef_shard *shard, uint32_t next_user, const ef_bytes *except);

typedef struct ef_packer ef_packer;

ef_packer *ef_packer_new(ef_engine *engine, const ef_schema *schema, uint32_t shard);
void ef_packer_free(ef_packer *packer);
// Takes the shard's rows from bytes of a bucket, and enrols their users. A packer has one roster, or none.
// `places` has the schema's place for each of the sorter's `count` columns.
bool ef_packer_add_bucket(ef_packer *packer, ef_roster *roster, const ef_bytes *bucket, const uint32_t *places,
                          uint32_t count);
// Takes the stored rows that pass the WHERE of a "SELECT * FROM events" query, with their user ids. The query has the
// packer's schema, and the packer no roster.
ef_job *ef_packer_add_stored(ef_packer *packer, ef_query *query, const ef_shard *shard);
// The same into a sorter, with the users' keys, to deal the rows into other shards. Their types are not judged.
ef_job *ef_sorter_add_stored(ef_sorter *sorter, ef_query *query, const ef_shard *shard);
// Replies [bytes, head size, partition, rows, least time, greatest time] for the next segment, or null at the end.
// Partitions come in order, and one of more than 2^22 rows as several segments. The roster must have been resolved.
const ef_bytes *ef_packer_next_segment(ef_packer *packer, const ef_bytes *id);

// Reads and checks every page of the shard's objects, and that segments and dictionary agree.
ef_job *ef_verify(ef_engine *engine, const ef_schema *schema, const ef_shard *shard);

#endif

// The phases of the job that scans one shard, last first.
//
// With nothing cached, it waits for bytes twice: for heads, and for pages. It waits once more between those if a
// predicate needs a dictionary that is too large for its head or a column has a head of its own, and once more at the
// end if it reads unmatched rows then. A selective scan waits up to four times for its pages.
#include "scan/scan.h"

#include "scan/bitmaps.h"
#include "scan/merged_reads.h"
#include "scan/row_counter.h"
#include "scan/selective.h"
#include "scan/value_counts.h"

enum {
  // A step of the job ends once it has done about this much.
  ROWS_PER_STEP = 1 << 20,
  RANGES_PER_STEP = 16
};

typedef struct {
  ef_job job;
  ef_scan_request request;
  ef_user_set cohort;
  ef_shard_scan scan;
  ef_bitmap_sources sources;
  ef_read_list reads;
  ef_phase after_users;
  uint32_t next_read;
  uint32_t next_made_up_user;
  bool has_put_off_unmatched_rows;
  uint32_t unread_runs;
  ef_user_marks *marks; // if not NULL, the reads go there and not to the walk
  ef_walk walk;
} scan_job;

static void select_rows(ef_job *job);

static void count_read(scan_job *self, ef_run *run) {
  if (!run->is_counted && run->head != &run->segment->head->summary) {
    run->is_counted = true;
    self->unread_runs--;
    self->request.statistics->runs_read++;
  }
}

static void end(scan_job *self) {
  self->request.statistics->runs_skipped += self->unread_runs;
  self->job.phase = NULL;
}

static void want_reads(scan_job *self, ef_read_list reads) {
  self->reads = reads;
  self->next_read = 0;
  for (uint32_t i = 0; i < reads.count; i++) {
    count_read(self, reads.items[i].run);
    ef_read_want(&self->scan, &reads.items[i]);
  }
}

static void walk_users(ef_job *job) {
  scan_job *self = (scan_job *)job;
  bool has_more = true;
  for (uint32_t i = 0; i < RANGES_PER_STEP && has_more && !ef_failed(job->loader.error); i++) {
    has_more = ef_walk_range(&self->walk);
    // The host takes the output between steps, which keeps it small.
    if (has_more && job->output.count > 0) {
      return;
    }
  }
  if (has_more) {
    return;
  }
  if (!self->has_put_off_unmatched_rows) {
    end(self);
    return;
  }
  self->has_put_off_unmatched_rows = false;
  want_reads(self, ef_choose_unmatched_reads(&self->scan, self->request.gathering));
  job->phase = select_rows;
}

// How many reads from the next on are counted by value together: those of its segment, or none.
static uint32_t reads_to_count(const scan_job *self) {
  const ef_read *reads = self->reads.items + self->next_read;
  if (self->request.gathering == NULL || self->scan.plan->scan.counted_column == EF_NO_COLUMN || reads->rows != NULL ||
      !ef_suits_value_counts(&self->scan, reads->segment)) {
    return 0;
  }
  uint32_t count = 1;
  while (self->next_read + count < self->reads.count && reads[count].segment == reads->segment) {
    count++;
  }
  return count;
}

static void select_rows(ef_job *job) {
  scan_job *self = (scan_job *)job;
  for (uint32_t rows = 0; self->next_read < self->reads.count;) {
    const ef_read *read = &self->reads.items[self->next_read];
    if (rows > ROWS_PER_STEP || ef_failed(job->loader.error)) {
      return;
    }
    if (read->segment->derive != NULL && !read->segment->derive(read->segment)) {
      return;
    }
    uint32_t counted = reads_to_count(self);
    if (counted > 0) {
      ef_push_value_counts(&self->scan, read, counted, self->request.gathering);
    } else if (self->marks != NULL) {
      ef_row_counter_of(self->scan.plan)->add(self->marks, read);
    } else {
      ef_read_add_streams(&self->scan, read, self->next_made_up_user, &self->walk);
      self->next_made_up_user += ef_block_count(read->run->head->rows);
    }
    for (const ef_read *end = read + EF_MAX(counted, 1U); read < end; read++, self->next_read++) {
      rows += read->run->head->rows;
      self->request.statistics->rows += read->run != &read->segment->summary ? read->run->head->rows : 0;
    }
  }
  if (self->marks != NULL) {
    ef_row_counter_of(self->scan.plan)->end(self->marks, self->request.gathering);
  }
  job->phase = walk_users;
}

static void want_selected_texts(ef_job *job) {
  scan_job *self = (scan_job *)job;
  for (uint32_t i = 0; i < self->reads.count; i++) {
    ef_mark_texts_of_rows(&self->scan, &self->reads.items[i]);
  }
  for (uint32_t i = 0; i < self->scan.segment_count; i++) {
    ef_segment_want_marked(&self->scan.segments[i].segment);
  }
  job->phase = select_rows;
}

static void want_selected_values(ef_job *job) {
  scan_job *self = (scan_job *)job;
  ef_read_list kept = {0};
  for (uint32_t i = 0; i < self->reads.count && !ef_failed(job->loader.error); i++) {
    ef_read *read = &self->reads.items[i];
    if (ef_find_rows(&self->scan, read)) EF_APPEND(&job->arena, kept, *read);
  }
  want_reads(self, kept);
  job->phase = want_selected_texts;
}

static void want_candidate_runs(ef_job *job) {
  scan_job *self = (scan_job *)job;
  if (ef_scan_lists_users(&self->scan)) {
    ef_drop_segments_without_users(&self->scan, &self->reads);
  }
  for (uint32_t i = 0; i < self->reads.count; i++) {
    ef_want_to_find_rows(&self->scan, &self->reads.items[i]);
  }
  job->phase = want_selected_values;
}

// Wants the first pages of the reads, and returns the phase that goes on with them once the shard's users are read.
static ef_phase begin_reads(scan_job *self, ef_read_list reads) {
  if (!ef_is_selective(&self->scan, &reads, self->job.loader.request_bytes)) {
    want_reads(self, reads);
    return select_rows;
  }
  self->reads = reads;
  if (!ef_scan_lists_users(&self->scan)) {
    want_candidate_runs(&self->job);
    return want_selected_values;
  }
  for (uint32_t i = 0; i < reads.count; i++) {
    ef_run_want_row_groups(&reads.items[i].segment->summary);
  }
  return want_candidate_runs;
}

static void read_profiles(ef_shard_scan *scan) {
  if (!ef_shard_profiles_read(&scan->profiles) || scan->plan->scan.profile_where == NULL) {
    return;
  }
  ef_arena scratch = {0};
  ef_shard_users_admit(&scan->users,
                       ef_shard_profiles_select(&scan->profiles, scan->plan->scan.profile_where, true, &scratch));
  ef_arena_clear(&scratch);
}

static void read_users(ef_job *job) {
  ef_shard_users_read(&((scan_job *)job)->scan.users);
  read_profiles(&((scan_job *)job)->scan);
  job->phase = ((scan_job *)job)->after_users;
}

static void want_rows(scan_job *self) {
  const ef_scan_plan *plan = &self->scan.plan->scan;
  bool is_whole_shard = self->request.gathering != NULL;
  const ef_row_counter *counter = is_whole_shard ? ef_row_counter_of(self->scan.plan) : NULL;
  self->marks = counter != NULL ? counter->begin(&self->scan) : NULL;
  ef_read_list reads = is_whole_shard && plan->merged_steps != NULL
                           ? plan->merged_steps->choose_reads(&self->scan, self->job.engine->query_bytes)
                           : ef_choose_reads(&self->scan, is_whole_shard);
  self->after_users = begin_reads(self, reads);
  self->has_put_off_unmatched_rows = is_whole_shard && plan->unmatched_rows == EF_UNMATCHED_IF_NEEDED;
  for (uint32_t i = 0; i < self->scan.segment_count && self->has_put_off_unmatched_rows; i++) {
    ef_segment_want_dictionary(&self->scan.segments[i].segment, plan->gathered_column);
  }
  ef_shard_users_want_pages(&self->scan.users);
  self->job.phase = read_users;
}

static void count_bitmaps(ef_job *job) {
  scan_job *self = (scan_job *)job;
  ef_shard_scan *scan = &self->scan;
  read_profiles(scan);
  if (!ef_bitmaps_count(scan, &self->sources, self->request.gathering)) {
    want_rows(self);
    return;
  }
  for (uint32_t i = 0; i < self->sources.count; i++) {
    count_read(self, self->sources.items[i].run);
  }
  self->request.statistics->shards_from_bitmaps++;
  end(self);
}

static void compile_filters(const ef_shard_scan *scan, ef_scanned_segment *segment) {
  const ef_scan_plan *plan = &scan->plan->scan;
  segment->where = ef_filter_compile(&scan->scope, &segment->segment, plan->where);
  segment->steps = EF_ARRAY(scan->arena, ef_filter, scan->step_count);
  ef_filter *next = segment->steps;
  for (uint32_t list = 0; list < plan->steps.count; list++) {
    for (uint32_t i = 0; i < plan->steps.items[list]->count; i++) {
      *next++ = ef_filter_compile(&scan->scope, &segment->segment, plan->steps.items[list]->args[i]);
    }
  }
}

static void choose_pages(ef_job *job) {
  scan_job *self = (scan_job *)job;
  for (uint32_t i = 0; i < self->scan.segment_count; i++) {
    if (!ef_segment_read_columns(&self->scan.segments[i].segment)) return;
    compile_filters(&self->scan, &self->scan.segments[i]);
    ef_step_notes_look(self->request.notes, &self->scan.segments[i].segment);
  }
  ef_shard_profiles_want_pages(&self->scan.profiles);
  bool suits_bitmaps = self->request.gathering != NULL && self->scan.plan->scan.suits_bitmaps;
  if (suits_bitmaps && ef_bitmaps_want(&self->scan, &self->sources)) {
    job->phase = count_bitmaps;
  } else {
    want_rows(self);
  }
}

static void want_tested_texts(const scan_job *self, ef_segment *segment) {
  const ef_scan_plan *plan = &self->scan.plan->scan;
  ef_filter_mark_texts(segment, plan->where);
  for (uint32_t list = 0; list < plan->steps.count; list++) {
    for (uint32_t i = 0; i < plan->steps.items[list]->count; i++) {
      ef_filter_mark_texts(segment, plan->steps.items[list]->args[i]);
    }
  }
  ef_step_notes_mark_texts(self->request.notes, segment);
  ef_segment_want_marked(segment);
}

static void open_segments(ef_job *job) {
  scan_job *self = (scan_job *)job;
  ef_index_list columns = ef_plan_used_columns(self->scan.plan, &job->arena);
  for (uint32_t i = 0; i < self->scan.segment_count && ef_segment_open(&self->scan.segments[i].segment); i++) {
    ef_scanned_segment *scanned = &self->scan.segments[i];
    ef_segment *segment = &scanned->segment;
    ef_segment_want_columns(segment, &columns);
    scanned->summary = ef_run_in(segment, &segment->head->summary);
    scanned->runs = EF_ARRAY(&job->arena, ef_run, segment->head->run_count);
    for (uint32_t run = 0; run < segment->head->run_count; run++) {
      scanned->runs[run] = ef_run_in(segment, &segment->head->runs[run]);
    }
    self->unread_runs += segment->head->run_count;
    want_tested_texts(self, segment);
  }
  job->phase = choose_pages;
}

static void want_heads(ef_job *job) {
  scan_job *self = (scan_job *)job;
  ef_shard_scan *scan = &self->scan;
  scan->segment_count = job->shard->segment_count;
  scan->segments = EF_ZEROS(&job->arena, ef_scanned_segment, scan->segment_count);
  for (uint32_t i = 0; i < scan->segment_count; i++) {
    scan->segments[i].segment = ef_segment_want(&job->loader, scan->plan->schema, &job->shard->segments[i]);
  }
  scan->users = ef_shard_users_want(&job->loader, job->shard, &scan->plan->scan, self->request.wants_keys);
  ef_shard_users_admit(&scan->users, self->cohort);
  scan->profiles = ef_shard_profiles_want(&job->loader, job->shard, scan->plan);
  job->phase = open_segments;
}

ef_job *ef_scan_new(ef_engine *engine, const ef_shard *shard, ef_scan_request request) {
  scan_job *self = (scan_job *)ef_job_new(engine, sizeof *self, shard, want_heads);
  const ef_plan *plan = request.plan;
  ef_arena *arena = &self->job.arena;
  self->request = request;
  self->cohort = EF_ALL_USERS;
  self->scan.plan = plan;
  self->scan.arena = arena;
  self->scan.scope = (ef_filter_scope){engine->zones, &self->scan.users.keys,
                                       EF_ZEROS(arena, ef_vector, plan->schema->column_count), &self->scan.profiles};
  self->scan.step_count = ef_plan_steps_before(plan, plan->scan.steps.count);
  self->walk = (ef_walk){.plan = plan,
                         .first = request.first,
                         .user_keys = &self->scan.users.keys,
                         .profiles = &self->scan.profiles.values,
                         .arena = arena};
  return &self->job;
}

void ef_scan_admit(ef_job *scan, const ef_bytes *users) {
  ((scan_job *)scan)->cohort = (ef_user_set){ef_bitset_of_bytes(&scan->arena, *users), users->size * 8, false};
}

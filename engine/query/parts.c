// Shards that come a few segments at a time.
#include "query/query.h"
#include "scan/shard_users.h"

typedef struct {
  ef_job job;
  ef_query *query;
  ef_shard_users users;
  ef_walk walk;
} seal_job;

ef_job *ef_query_scan_part(ef_query *query, const ef_shard *shard) {
  ef_scan_request request = ef_query_scan_request(query);
  if (query->plan.needs_whole_users) {
    request.first = ef_held_rows_operator(query->held, shard->index);
    request.gathering = NULL;
  }
  return ef_scan_new(query->engine, shard, request);
}

static void walk_users(ef_job *job) {
  job->phase = ef_walk_range(&((seal_job *)job)->walk) ? walk_users : NULL;
}

static void read_keys(ef_job *job) {
  ef_shard_users_read(&((seal_job *)job)->users);
  job->phase = walk_users;
}

static void want_keys(ef_job *job) {
  ef_shard_users_want_pages(&((seal_job *)job)->users);
  job->phase = read_keys;
}

static void take_rows(ef_job *job) {
  seal_job *self = (seal_job *)job;
  const ef_scan_plan *plan = &self->query->plan.scan;
  if (!ef_held_rows_take(self->query->held, job->shard->index, &self->walk)) {
    ef_set_error(job->loader.error, EF_ERROR_STATE, EF_NO_POSITION, "a state of shard %u is damaged",
                 job->shard->index);
  } else if (plan->names_users && self->walk.streams.count > 0) {
    self->users = ef_shard_users_want(&job->loader, job->shard, plan, true);
    job->phase = want_keys;
  } else {
    job->phase = walk_users;
  }
}

ef_job *ef_query_seal(ef_query *query, const ef_shard *shard) {
  seal_job *self = (seal_job *)ef_job_new(query->engine, sizeof *self, shard, take_rows);
  self->query = query;
  self->walk =
      (ef_walk){.plan = &query->plan, .first = query->first, .user_keys = &self->users.keys, .arena = &self->job.arena};
  return &self->job;
}

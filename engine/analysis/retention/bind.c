// Binds the spec of retention, decides what it scans, and names the columns of its table.
#include "analysis/batches.h"
#include "analysis/retention/retention.h"
#include "scan/merged_reads.h"

static void bind_clock(ef_spec_reader *self, ef_retention *retention) {
  ef_grain grain = EF_GRAIN_DAY;
  ef_bytes interval = ef_spec_enter(self, self->spec, "interval")->bytes;
  bool is_known = interval.size > 0 && ef_parse_grain(interval, &grain);
  ef_spec_require(self, is_known && grain >= EF_GRAIN_DAY && grain <= EF_GRAIN_MONTH, "expected day, week or month");
  if (ef_spec_choice_is(self, "clock", "rolling") &&
      ef_spec_require(self, grain != EF_GRAIN_MONTH, "months differ in length, so they cannot be rolling")) {
    retention->rolling_length = (grain == EF_GRAIN_WEEK ? 7 : 1) * EF_SECONDS_PER_DAY * ef_unit_per_second(self->unit);
  }
  ef_zone zone = {self->binder->zones, ef_bytes_copy(self->binder->arena, self->zone)};
  retention->calendar = ef_period_numbers_new(self->binder->arena, grain, zone, self->unit);
}

// The time after which no row can count, since the last entry's last period is over.
static int64_t last_return(const ef_analysis *analysis, const ef_retention *retention) {
  // One more day allows for a change of the clocks.
  static const uint64_t longest_days[] = {[EF_GRAIN_DAY] = 1, [EF_GRAIN_WEEK] = 7, [EF_GRAIN_MONTH] = 31};
  uint64_t days = longest_days[retention->calendar->grain] * retention->periods + 1;
  ef_nanos length = (ef_nanos)days * EF_SECONDS_PER_DAY * EF_NANOS_PER_SECOND;
  return ef_time_after(analysis->pattern.last_entry, (uint64_t)ef_nanos_ceiling(length, analysis->time->unit));
}

static int64_t period_start(void *calendar, int64_t time) {
  return ef_period_start(calendar, time);
}

// The range goes into the steps, so that a run outside it is not read.
static void plan_scan(ef_analysis *analysis, const ef_retention *retention, ef_binder *binder, const ef_expr *start,
                      const ef_expr *comes_back) {
  const ef_pattern *range = &analysis->pattern;
  ef_scan_plan *scan = &binder->plan->scan;
  int64_t first_read = retention->enters_each_period ? range->first_entry : INT64_MIN;
  int64_t last_read =
      retention->counts_later || range->last_entry == INT64_MAX ? INT64_MAX : last_return(analysis, retention);
  last_read = analysis->has_as_of ? EF_MIN(last_read, analysis->as_of) : last_read;
  scan->where = ef_analysis_between(analysis, binder, scan->where, first_read, last_read);
  scan->unmatched_rows = EF_UNMATCHED_SKIPPED;

  const ef_expr *steps[] = {ef_analysis_between(analysis, binder, start, INT64_MIN, range->last_entry),
                            ef_analysis_between(analysis, binder, comes_back, range->first_entry, INT64_MAX)};
  const ef_expr *mask = ef_expr_new(binder->arena, EF_OP_STEPS, EF_TYPE_INTEGER, steps, EF_COUNT_OF(steps));
  analysis->steps = ef_plan_scan_steps(binder->plan, mask, true);
  analysis->visitor = &ef_batches_operator;
  analysis->fieldless_steps = EF_RETURNS;
  // Rolling periods start at another time for each entry.
  if (retention->rolling_length == 0) {
    ef_merged_steps returns = {.choose_reads = ef_choose_merged_reads,
                               .first_step = ef_lowest_bit(EF_RETURNS),
                               .takes_cells = true,
                               .period_start = period_start,
                               .calendar = retention->calendar};
    scan->merged_steps = ef_arena_copy(binder->arena, &returns, sizeof returns);
  }
}

static void make_table(ef_analysis *analysis, ef_retention *retention, ef_arena *arena, const ef_tagged *table) {
  uint64_t period = (uint64_t)ef_tagged_field(table, "period")->number.integer;
  retention->listed_period = (uint32_t)EF_MIN(period, retention->periods - 1);
  ef_analysis_name_users(analysis, arena);
  ef_analysis_name_slot(analysis, arena, "time", EF_TYPE_INTEGER, EF_ROW_TIME);
  ef_analysis_name_slot(analysis, arena, "start", EF_TYPE_INTEGER, EF_ENTRY_START);
  ef_analysis_name_slot(analysis, arena, "returned", EF_TYPE_BOOLEAN, EF_ENTRY_RETURNED);
  ef_analysis_name_slot(analysis, arena, "ended", EF_TYPE_BOOLEAN, EF_ENTRY_ENDED);
  ef_breakdown_name_slots(&retention->breakdown, analysis, arena, EF_ENTRY_VALUE);
}

static void add_tally(ef_analysis *analysis, const ef_retention *retention, ef_arena *arena) {
  ef_type types[1 + EF_MAX_BREAKDOWN_WIDTH] = {EF_TYPE_INTEGER};
  memcpy(types + 1, retention->breakdown.types, sizeof retention->breakdown.types);
  ef_analysis_add_tally(analysis, arena, EF_ENTRY_START, types, 1 + retention->breakdown.width);
  analysis->cells_per_key = 1 + retention->periods;
}

static void bind(ef_analysis *analysis, ef_binder *binder, const ef_tagged *spec, const ef_tagged *table) {
  ef_retention *retention = EF_NEW(binder->arena, ef_retention);
  analysis->settings = retention;
  ef_spec_reader reader = {.binder = binder, .spec = spec, .unit = analysis->time->unit};
  const ef_expr *start = ef_spec_row_match(&reader, "start");
  const ef_expr *comes_back = ef_spec_row_match(&reader, "return");
  ef_spec_range(&reader, analysis);
  bind_clock(&reader, retention);
  retention->periods = ef_spec_number(&reader, ef_spec_enter(&reader, spec, "periods"), 1, EF_MAX_RETENTION_PERIODS);
  retention->enters_each_period = ef_spec_choice_is(&reader, "entry", "each");
  retention->counts_later = ef_spec_choice_is(&reader, "mode", "onOrAfter");
  binder->plan->scan.where = ef_spec_condition(&reader, ef_spec_enter(&reader, spec, "where"));
  retention->breakdown = ef_spec_breakdown(&reader, analysis);
  if (!ef_spec_end(&reader)) {
    return;
  }
  plan_scan(analysis, retention, binder, start, comes_back);
  analysis->row_width = EF_ENTRY_VALUE + retention->breakdown.width;
  if (ef_bytes_equal(ef_tagged_field(table, "name")->bytes, ef_string("entries"))) {
    make_table(analysis, retention, binder->arena, table);
  } else {
    add_tally(analysis, retention, binder->arena);
  }
}

const ef_analysis_kind ef_retention_analysis = {
    .name = "retention", .bind = bind, .visit_batches = ef_retention_visit, .report = ef_retention_report};

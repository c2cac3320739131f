#include "query/row_filter.h"

#include "scan/merged_reads.h"

static const ef_expr *bind_condition(ef_binder *binder, const ef_row_filter *filter) {
  ef_tagged list;
  if (!ef_tagged_parse(binder->arena, filter->parameters, &list) || list.tag != EF_TAG_LIST) {
    return EF_BIND_FAIL(binder, EF_NO_POSITION, "the parameters are not an encoded list");
  }
  return ef_bind_sql_condition_with(binder, ef_bytes_copy(binder->arena, filter->condition), &list);
}

uint64_t ef_bind_row_filter(ef_binder *binder, const ef_row_filter *filter, uint64_t source_hash) {
  ef_scan_plan *scan = &binder->plan->scan;
  // It comes first, so the query's own terms never see another row, and cannot fail on one.
  scan->where = ef_expr_and(binder->arena, bind_condition(binder, filter), scan->where);
  if (ef_failed(binder->error)) {
    ef_blame_field(binder->error, "filter");
  }
  // Only an analysis has chosen positions by now. They count the rows that the filter hides.
  if (scan->keeps_all) {
    scan->keeps_all = scan->counts_user_rows = false;
    scan->unmatched_rows = EF_UNMATCHED_READ;
  }
  if (scan->merged_steps != NULL) {
    ef_merged_steps *steps = ef_arena_copy(binder->arena, scan->merged_steps, sizeof *steps);
    steps->has_row_filter = true;
    scan->merged_steps = steps;
  }
  return ef_hash(filter->parameters, ef_hash(filter->condition, source_hash));
}

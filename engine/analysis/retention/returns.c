// Finds the entries of a range of users, and gives each a bit for every period in which its user returned. The order of
// the return rows is of no account, so no timeline is merged.
#include "analysis/batches.h"
#include "analysis/retention/activity.h"
#include "analysis/retention/retention.h"
#include "analysis/tallies.h"
#include "base/bitset.h"
#include "base/sort.h"

enum {
  RECENT_KEYS = 256,
  MOST_PLAIN_COHORTS = 512,
  LANES = 8
};

typedef struct {
  ef_batches *batches;
  const ef_retention *retention;
  ef_arena *scratch;
  ef_found_rows entries;
  ef_entry_bounds bounds;
  int64_t *numbers; // of each entry's period, once number_periods has run
  // With an entry in each period, they are in order of user and time. This has the first of each user, and then their
  // end. Otherwise it is NULL.
  uint32_t *first_entries;
  // `words` for each entry. The bits after the last period's stand for later ones.
  uint64_t *returns;
  uint32_t words;
  bool counts_from_first; // the bits count from the period of the earliest entry, and not from each one's own
} finder;

// ---- Entries ----

// A user whose first start is before the range has no entry.
static void find_first_entries(finder *self) {
  int64_t first_entry = self->batches->analysis->pattern.first_entry;
  ef_found_rows entries = ef_first_rows(self->batches, EF_STARTS);
  uint32_t kept = first_entry > INT64_MIN ? 1 : entries.end;
  for (uint32_t entry = kept; entry < entries.end; entry++) {
    bool is_kept = entries.rows[entry].time >= first_entry;
    entries.of_user[entries.users[entry]] = is_kept ? kept : 0;
    entries.rows[kept] = entries.rows[entry];
    entries.users[kept] = entries.users[entry];
    kept += is_kept;
  }
  entries.end = kept;
  self->entries = entries;
}

typedef struct {
  ef_found_row row;
  uint32_t user;
  int64_t number; // of its period
} offer;

typedef EF_LIST(offer) offer_list;

// Of offers in a row that have one user and period, it keeps the earliest.
static void add_offer(const finder *self, offer_list *offers, offer offered) {
  offer *last = offers->count > 0 ? &offers->items[offers->count - 1] : NULL;
  if (last == NULL || last->user != offered.user || last->number != offered.number) {
    EF_APPEND(self->scratch, *offers, offered);
  } else if (ef_found_precedes(self->batches, &offered.row, &last->row)) {
    *last = offered;
  }
}

static offer_list offer_start_rows(const finder *self) {
  offer_list offers = {0};
  for (uint32_t i = 0; i < self->batches->list.count; i++) {
    const ef_kept_batch *batch = &self->batches->list.items[i];
    if (!ef_may_match(batch, EF_STARTS)) continue;
    const uint32_t *moves = ef_user_moves(self->batches, batch);
    for (uint32_t row = 0, user = 0; row < batch->rows; row++) {
      user += moves[row];
      if (!ef_row_matches(batch, row, EF_STARTS)) continue;
      int64_t time = ef_row_time(*batch, row);
      add_offer(self, &offers, (offer){{time, batch, row}, user, ef_period_number(self->retention->calendar, time)});
    }
  }
  return offers;
}

// Leaves one for each user and period, in that order.
static offer_list earliest_offers(const finder *self, offer_list offers) {
  ef_keyed *order = EF_ARRAY(self->scratch, ef_keyed, offers.count);
  for (uint32_t i = 0; i < offers.count; i++) {
    order[i] = (ef_keyed){ef_sort_key(offers.items[i].number), i};
  }
  ef_sort_keyed(order, offers.count);
  for (uint32_t i = 0; i < offers.count; i++) {
    order[i].key = offers.items[order[i].item].user;
  }
  ef_sort_keyed(order, offers.count);
  offer_list earliest = {0};
  for (uint32_t i = 0; i < offers.count; i++) {
    add_offer(self, &earliest, offers.items[order[i].item]);
  }
  return earliest;
}

static void find_each_entry(finder *self) {
  offer_list offers = earliest_offers(self, offer_start_rows(self));
  uint32_t user_count = self->batches->execution->range.count;
  self->entries = (ef_found_rows){.end = offers.count + 1,
                                  .rows = EF_ARRAY(self->scratch, ef_found_row, offers.count + 1),
                                  .users = EF_ARRAY(self->scratch, uint32_t, offers.count + 1)};
  self->first_entries = EF_ZEROS(self->scratch, uint32_t, user_count + 1);
  self->first_entries[0] = 1;
  for (uint32_t i = 0; i < offers.count; i++) {
    self->entries.rows[1 + i] = offers.items[i].row;
    self->entries.users[1 + i] = offers.items[i].user;
    self->first_entries[offers.items[i].user + 1]++;
  }
  for (uint32_t user = 0; user < user_count; user++) {
    self->first_entries[user + 1] += self->first_entries[user];
  }
}

static ef_entry_bounds bounds_of(ef_found_rows entries, ef_period_numbers *calendar) {
  int64_t earliest = INT64_MAX;
  int64_t latest = INT64_MIN;
  for (const ef_found_row *row = entries.rows + 1; row < entries.rows + entries.end; row++) {
    // Few rows move a bound, so this predicts well.
    if (__builtin_expect(row->time >= earliest && row->time <= latest, true)) continue;
    earliest = EF_MIN(earliest, row->time);
    latest = EF_MAX(latest, row->time);
  }
  return (ef_entry_bounds){earliest, latest, ef_period_number(calendar, earliest), ef_period_number(calendar, latest)};
}

// ---- Returns ----

// For a time after the entry's. True if the earlier entries of its user need not be marked for this time.
static inline bool mark_return(const finder *self, uint32_t entry, int64_t time) {
  const ef_retention *retention = self->retention;
  uint64_t period = retention->rolling_length > 0
                        ? ef_elapsed(self->entries.rows[entry].time, time) / retention->rolling_length
                        : ef_elapsed(self->numbers[entry], ef_period_number(retention->calendar, time));
  uint32_t bit = (uint32_t)EF_MIN(period, retention->periods);
  uint64_t *returns = self->returns + (size_t)entry * self->words;
  bool was_marked = ef_bitset_has(returns, bit);
  ef_bitset_add(returns, bit);
  // The row that set the bit was then in the same period for those entries too.
  return was_marked && (retention->rolling_length == 0 || bit == retention->periods);
}

// The index after the user's last entry that is before the time.
static uint32_t end_of_entries_before(const finder *self, uint32_t user, int64_t time) {
  uint32_t low = self->first_entries[user];
  for (uint32_t high = self->first_entries[user + 1]; low < high;) {
    uint32_t middle = low + (high - low) / 2;
    if (self->entries.rows[middle].time < time) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static void mark_returns(const finder *self, const ef_kept_batch *batch) {
  const uint32_t *moves = ef_user_moves(self->batches, batch);
  for (uint32_t row = 0, user = 0; row < batch->rows; row++) {
    user += moves[row];
    int64_t time = ef_row_time(*batch, row);
    if (!ef_row_matches(batch, row, EF_RETURNS)) continue;
    if (self->first_entries == NULL) {
      uint32_t entry = self->entries.of_user[user];
      if (self->entries.rows[entry].time < time) mark_return(self, entry, time);
      continue;
    }
    uint32_t entry = end_of_entries_before(self, user, time);
    while (entry > self->first_entries[user] && !mark_return(self, entry - 1, time)) {
      entry--;
    }
  }
}

// Gives each entry the bits below its highest.
static void fill_earlier_periods(const finder *self) {
  for (uint32_t entry = 1; entry < self->entries.end; entry++) {
    uint64_t *returns = self->returns + (size_t)entry * self->words;
    bool has_later = false;
    for (uint32_t word = self->words; word-- > 0;) {
      uint64_t own = returns[word] != 0 ? UINT64_MAX >> __builtin_clzll(returns[word]) : 0;
      returns[word] = has_later ? UINT64_MAX : own;
      has_later |= own != 0;
    }
  }
}

// It also shifts each entry's bits to count from its own period, as the code that reads the numbers expects.
static void number_periods(finder *self) {
  if (self->numbers != NULL) {
    return;
  }
  self->numbers = EF_ARRAY(self->scratch, int64_t, self->entries.end);
  for (uint32_t entry = 1; entry < self->entries.end; entry++) {
    self->numbers[entry] = ef_period_number(self->retention->calendar, self->entries.rows[entry].time);
    if (self->counts_from_first) self->returns[entry] >>= (self->numbers[entry] - self->bounds.first_number) & 63;
  }
  self->counts_from_first = false;
}

static void find_returns(finder *self) {
  const ef_retention *retention = self->retention;
  self->words = retention->periods / 64 + 1;
  self->returns = EF_ZEROS(self->scratch, uint64_t, (uint64_t)self->entries.end * self->words);
  bool has_activity = self->first_entries == NULL && retention->rolling_length == 0 &&
                      ef_mark_activity(self->batches, &self->entries, &self->bounds, self->returns);
  self->counts_from_first = has_activity;
  for (uint32_t i = 0; i < self->batches->list.count; i++) {
    const ef_kept_batch *batch = &self->batches->list.items[i];
    if (!ef_may_match(batch, EF_RETURNS) || (has_activity && ef_vector_is_constant(&batch->steps))) continue;
    number_periods(self);
    mark_returns(self, batch);
  }
  if (retention->counts_later) fill_earlier_periods(self);
}

// ---- Counting and listing ----

// The start of its period, and the parts of its value.
static void key_of(const finder *self, uint32_t entry, ef_value *key) {
  key[0] = ef_integer(ef_period_start(self->retention->calendar, self->entries.rows[entry].time));
  for (uint32_t i = 0; i < self->retention->breakdown.width; i++) {
    key[1 + i] = ef_found_field(&self->entries.rows[entry], i);
  }
}

// Within a range, cells with equal bits hold equal values. So most keys are found without hashing them.
typedef struct {
  int64_t number;
  int64_t bits;
  uint32_t key_plus_one; // 0 in an unused entry
} recent_key;

static uint32_t tally_key_of(const finder *self, uint32_t entry, ef_tally *tally, recent_key *recent) {
  uint32_t width = self->retention->breakdown.width;
  ef_value value = width > 0 ? ef_found_field(&self->entries.rows[entry], 0) : ef_integer(0);
  int64_t number = self->numbers[entry];
  recent += (ef_mix((uint64_t)value.cell.integer) + (uint32_t)number) % RECENT_KEYS;
  bool suits_recent = width <= 1 && !value.is_null;
  if (suits_recent && recent->key_plus_one > 0 && recent->number == number && recent->bits == value.cell.integer) {
    return recent->key_plus_one - 1;
  }
  ef_value key[1 + EF_MAX_BREAKDOWN_WIDTH];
  key_of(self, entry, key);
  uint32_t found = ef_tally_add_key(tally, key);
  // A key has a cell for each period, so one range can add many megabytes.
  ef_execution_check_memory(self->batches->execution, self->batches->next->arena.size);
  if (suits_recent) *recent = (recent_key){number, value.cell.integer, found + 1};
  return found;
}

static void count_entries(const finder *self) {
  ef_tally *tally = ef_tallies_of(self->batches->next)->items;
  recent_key *recent = EF_ZEROS(self->scratch, recent_key, RECENT_KEYS);
  const ef_error *error = self->batches->execution->evaluator.error;
  uint32_t periods = self->retention->periods;
  for (uint32_t entry = 1; entry < self->entries.end && !ef_failed(error); entry++) {
    uint32_t key = tally_key_of(self, entry, tally, recent);
    ef_tally_cell *cells = ef_tally_cells(tally, key);
    cells->rows++;
    for (uint32_t word = 0; word * 64 < periods; word++) {
      uint64_t bits = self->returns[(size_t)entry * self->words + word] & ef_low_bits(EF_MIN(periods - word * 64, 64U));
      for (; bits != 0; bits &= bits - 1) {
        cells[1 + word * 64 + ef_lowest_bit(bits)].rows++;
      }
    }
  }
}

typedef uint16_t lanes __attribute__((vector_size(2 * LANES), aligned(sizeof(int64_t))));

// Some periods of a cohort's entries in one range, which has too few users to fill a lane.
typedef struct {
  int64_t time; // of any of them
  uint32_t size;
  lanes absent;
} cohort_sums;

static bool are_plain(const finder *self) {
  return self->retention->breakdown.width == 0 && self->words == 1 &&
         self->batches->execution->range.count <= UINT16_MAX &&
         ef_elapsed(self->bounds.first_number, self->bounds.last_number) < MOST_PLAIN_COHORTS &&
         ef_period_numbers_cache(self->retention->calendar, self->bounds.earliest, self->bounds.latest);
}

// Counts the periods from `first` on in a lane each, where a loop over the bits that are set would predict badly.
static __attribute__((noinline)) void sum_lanes(const finder *self, uint32_t first, cohort_sums *restrict cohorts) {
  const lanes bits = {1, 2, 4, 8, 16, 32, 64, 128};
  const ef_period_numbers *calendar = self->retention->calendar;
  uint32_t first_number = (uint32_t)self->bounds.first_number;
  uint32_t shift_mask = self->counts_from_first ? 63 : 0;
  const uint64_t *returns = self->returns + 1;
  const ef_found_row *end = self->entries.rows + self->entries.end;
#pragma clang loop unroll_count(4)
  for (const ef_found_row *row = self->entries.rows + 1; row < end; row++) {
    uint32_t cohort = (uint32_t)ef_cached_period_number(calendar, row->time) - first_number;
    uint16_t returned = (uint16_t)(*returns++ >> ((cohort & shift_mask) + first));
    cohorts[cohort].time = row->time;
    cohorts[cohort].size++;
    cohorts[cohort].absent -= (lanes)((bits & returned) == 0);
  }
}

// The same as count_entries, with no breakdown and few periods.
static __attribute__((noinline)) void count_plain_entries(const finder *self) {
  uint32_t periods = self->retention->periods;
  uint32_t cohort_count = (uint32_t)(self->bounds.last_number - self->bounds.first_number) + 1;
  ef_tally *tally = ef_tallies_of(self->batches->next)->items;
  for (uint32_t first = 0; first < periods; first += LANES) {
    cohort_sums *cohorts = EF_ZEROS(self->scratch, cohort_sums, cohort_count);
    sum_lanes(self, first, cohorts);
    for (const cohort_sums *sums = cohorts; sums < cohorts + cohort_count; sums++) {
      if (sums->size == 0) continue;
      ef_value start = ef_integer(ef_period_start(self->retention->calendar, sums->time));
      uint32_t key = ef_tally_add_key(tally, &start);
      ef_tally_cell *cells = ef_tally_cells(tally, key);
      if (first == 0) cells->rows += sums->size;
      for (uint32_t lane = 0; lane < EF_MIN(periods - first, (uint32_t)LANES); lane++) {
        cells[1 + first + lane].rows += sums->size - sums->absent[lane];
      }
    }
  }
}

static void list_entries(const finder *self) {
  uint32_t period = self->retention->listed_period;
  ef_table_rows rows = ef_table_rows_begin(self->batches, self->entries.end);
  for (uint32_t entry = 1; entry < self->entries.end; entry++) {
    ef_value slots[EF_ENTRY_WIDTH];
    key_of(self, entry, &slots[EF_ENTRY_START]);
    uint32_t ended = ef_retention_ended_cells(self->batches->analysis, slots[EF_ENTRY_START].cell.integer);
    slots[EF_ENTRY_ENDED] = ef_integer(period < ended);
    slots[EF_ENTRY_RETURNED] = ef_integer(ef_bitset_has(self->returns + (size_t)entry * self->words, period));
    ef_table_rows_add(&rows, self->entries.users[entry], self->entries.rows[entry].time, &slots[EF_ROW_OWN]);
  }
  ef_table_rows_end(&rows);
}

void ef_retention_visit(ef_batches *batches) {
  finder self = {.batches = batches, .retention = batches->analysis->settings, .scratch = &batches->execution->scratch};
  if (self.retention->enters_each_period) {
    find_each_entry(&self);
  } else {
    find_first_entries(&self);
  }
  if (self.entries.end == 1) {
    return;
  }
  self.bounds = bounds_of(self.entries, self.retention->calendar);
  find_returns(&self);
  if (batches->analysis->table.count == 0 && are_plain(&self)) {
    count_plain_entries(&self);
    return;
  }
  number_periods(&self);
  if (batches->analysis->table.count > 0) {
    list_entries(&self);
  } else {
    count_entries(&self);
  }
}

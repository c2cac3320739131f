// Decides which runs a scan reads, and how much of each.
#ifndef EF_SCAN_CHOOSE_H
#define EF_SCAN_CHOOSE_H

#include "scan/shard_scan.h"

typedef EF_LIST(ef_read) ef_read_list;

// Only a scan of a whole shard may put silent rows off, or let positions stand in for them.
ef_read_list ef_choose_reads(const ef_shard_scan *scan, bool is_whole_shard);
// The silent rows that were put off, if they could still add a group to the gathering stage.
ef_read_list ef_choose_silent_reads(const ef_shard_scan *scan, const ef_operator *gathering);

#endif

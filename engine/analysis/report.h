#ifndef EF_ANALYSIS_REPORT_H
#define EF_ANALYSIS_REPORT_H

#include "operator/operator.h"

// Gathers the table of chains into a funnel's report. Its settings are an ef_funnel.
extern const ef_operator_kind ef_report_operator;

#endif

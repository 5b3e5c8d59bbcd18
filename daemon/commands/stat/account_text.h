/* The first half of the text report: what was counted, and where the time went. */
#pragma once

#include "daemon/commands/stat/report.h"

void account_print_text(const struct stat_report *report, FILE *stream);

/* Writes a rate such as "11.2 GFLOP/s". */
void flop_rate_describe(double flops_per_second, char *text, size_t size);

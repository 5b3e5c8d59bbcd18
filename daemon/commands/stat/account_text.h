/* The first half of the text report: what was counted, and where the time went. */
#pragma once

#include "daemon/commands/stat/report.h"

void account_print_text(const struct stat_report *report, FILE *stream);

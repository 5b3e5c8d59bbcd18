/* Makes a profile's rows fewer, and keeps the total of each combination of labels. */
#pragma once

#include <vecmond/profile.h>

/* Adds up the rows that have the same labels and stack, and sorts them by those. If the labels
 * alone would make more than `most` rows, the lightest workloads lose their name. Returns a new
 * array, or NULL without memory. */
struct profile_row *rows_merge(const struct profile *profile, size_t most, size_t *ret_count);

/* Of merged rows, pools neighbours that are lighter than quantum_ns until they reach it, and gives
 * each pool the stack in its middle. That is sampling at a lower rate, so a function's share stays
 * true on average. Returns the new count. */
size_t rows_thin(struct profile_row rows[], size_t count, uint64_t quantum_ns);

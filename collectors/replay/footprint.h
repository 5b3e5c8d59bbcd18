/* The set of pages that a replay's loads and stores have gone over. It has room for 128 MiB, which
 * is far more than a core gets of any cache. Pages that lie further apart may count as one. */
#pragma once

#include <vecmond/replay.h>

#define FOOTPRINT_PAGES 32768

struct footprint {
	uint64_t pages[FOOTPRINT_PAGES / 64];
};

void footprint_add(struct footprint *footprint, uint64_t address, uint64_t size);
uint64_t footprint_bytes(const struct footprint *footprint);

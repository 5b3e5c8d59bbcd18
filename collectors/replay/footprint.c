#include "collectors/replay/footprint.h"

void footprint_add(struct footprint *footprint, uint64_t address, uint64_t size)
{
	uint64_t page = address / REPLAY_PAGE_BYTES;
	uint64_t left = MIN(size / REPLAY_PAGE_BYTES + 1, FOOTPRINT_PAGES);

	while (left) {
		uint64_t count = MIN(left, 64 - page % 64);

		footprint->pages[page % FOOTPRINT_PAGES / 64] |= UINT64_MAX >> (64 - count)
										       << page % 64;
		page += count;
		left -= count;
	}
}

uint64_t footprint_bytes(const struct footprint *footprint)
{
	uint64_t pages = 0;

	for (size_t i = 0; i < ARRAY_LEN(footprint->pages); i++)
		pages += __builtin_popcountll(footprint->pages[i]);
	return pages * REPLAY_PAGE_BYTES;
}

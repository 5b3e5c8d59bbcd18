#include "collectors/replay/footprint.h"

/* Each stretch of 128 MiB is shifted, so that arrays of that size do not fall on each other. */
#define WORDS_OF_SKEW 197

void footprint_add(struct footprint *footprint, uint64_t address, uint64_t size)
{
	uint64_t page = address / REPLAY_PAGE_BYTES;
	uint64_t left = MIN(size / REPLAY_PAGE_BYTES + 1, FOOTPRINT_PAGES);

	while (left) {
		uint64_t place = page / 64 + page / FOOTPRINT_PAGES * WORDS_OF_SKEW;
		uint64_t *word = &footprint->pages[place % ARRAY_LEN(footprint->pages)];
		bool whole_word = page % 64 == 0 && left >= 64;

		*word |= whole_word ? UINT64_MAX : UINT64_C(1) << page % 64;
		page += whole_word ? 64 : 1;
		left -= whole_word ? 64 : 1;
	}
}

uint64_t footprint_bytes(const struct footprint *footprint)
{
	uint64_t pages = 0;

	for (size_t i = 0; i < ARRAY_LEN(footprint->pages); i++)
		pages += __builtin_popcountll(footprint->pages[i]);
	return pages * REPLAY_PAGE_BYTES;
}

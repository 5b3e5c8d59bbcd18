/* What the symbolizer has said of stretches of code, so that it is asked only once about each. */
#pragma once

#include <vecmond/base.h>

/* Tells one file or JIT image from all others. */
struct code_id {
	uint64_t words[3];
};

/* The start of a block from malloc(). */
struct stretch {
	struct code_id code;
	uint64_t first; /* Offsets. */
	uint64_t last;
};

/* Starts as zeros. */
struct code_cache {
	void *tree;
	size_t count;
	const void *latest[2039]; /* By offset: the stretch that was last found for it, or NULL. */
};

/* The stretch that holds an offset, or NULL. */
const void *code_cache_find(struct code_cache *cache, const struct code_id *code, uint64_t offset);

/* Takes over a stretch that was learnt by asking about an offset. Its bounds are not trusted: it
 * is cut down to what is not known yet around that offset. */
void code_cache_add(struct code_cache *cache, struct stretch *stretch, uint64_t offset);

void code_cache_clear(struct code_cache *cache);

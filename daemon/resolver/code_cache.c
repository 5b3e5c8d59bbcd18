#include "daemon/resolver/code_cache.h"

#include <search.h>
#include <string.h>

/* Stretches that overlap are equal. */
static int compare(const void *left, const void *right)
{
	const struct stretch *a = left, *b = right;

	return memcmp(&a->code, &b->code, sizeof(a->code))
		       ?: (a->first > b->last) - (a->last < b->first);
}

/* A search of the tree misses the CPU's caches at every step, and most frames come again. */
const void *code_cache_find(struct code_cache *cache, const struct code_id *code, uint64_t offset)
{
	const struct stretch key = { *code, offset, offset };
	const void **latest = &cache->latest[offset % ARRAY_LEN(cache->latest)];

	if (!*latest || compare(&key, *latest) != 0) {
		const void *const *node = tfind(&key, &cache->tree, compare);

		*latest = node ? *node : NULL;
	}
	return *latest;
}

void code_cache_add(struct code_cache *cache, struct stretch *stretch, uint64_t offset)
{
	const struct stretch *const *node;

	if (offset < stretch->first || offset > stretch->last)
		stretch->first = stretch->last = offset;
	while ((node = tsearch(stretch, &cache->tree, compare)) && *node != stretch) {
		if ((*node)->first > offset)
			stretch->last = (*node)->first - 1;
		else if ((*node)->last < offset)
			stretch->first = (*node)->last + 1;
		else
			break;
	}
	if (node && *node == stretch)
		cache->count++;
	else
		free(stretch);
}

void code_cache_clear(struct code_cache *cache)
{
	tdestroy(cache->tree, free);
	*cache = (struct code_cache){ 0 };
}

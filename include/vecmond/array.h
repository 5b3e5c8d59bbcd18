/* Arrays that grow: a pointer from malloc(), or NULL, and a size_t count beside it.
 *
 * Growing may move the items. New items are zeroed, and a failure changes nothing. The owner
 * shrinks an array by lowering its count, and releases it with free(). */
#pragma once

#include <stdlib.h>
#include <string.h>

/* Lengthens the array to at least wanted items, which is above 0. Returns the last of those, or
 * NULL without memory. */
#define ARRAY_GROW(items, count, wanted)                                                           \
	((__typeof__(items))array_grow(&(items), &(count), wanted, sizeof(__typeof__(*(items)))))

/* Returns one new item at the end, or NULL without memory. */
#define ARRAY_APPEND(items, count) ARRAY_GROW(items, count, (count) + 1)

static inline void *array_grow(void *array, size_t *count, size_t wanted, size_t size)
{
	char *items;

	memcpy((void *)&items, array, sizeof(items));
	if (wanted > *count) {
		/* A power of two, so that most calls ask for the size that the block has. */
		items = reallocarray(items, 2ULL << (63 - __builtin_clzll((wanted - 1) | 1)), size);
		if (!items)
			return NULL;
		memset(items + *count * size, 0, (wanted - *count) * size);
		memcpy(array, (void *)&items, sizeof(items));
		*count = wanted;
	}
	return items + (wanted - 1) * size;
}

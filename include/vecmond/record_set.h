/* Records of one size, each stored once and held by its index, from 0 in order of arrival.
 *
 * A record starts with its key, which must have no padding. A set only grows. Not thread-safe. */
#pragma once

#include <vecmond/base.h>

struct record_set {
	size_t record_size;
	size_t key_size;
	void *records;
	size_t count;
	uint32_t *slots; /* A hash table of indexes plus one. */
	size_t slot_count;
};

/* An empty set, whose keys are whole records or all that comes before a member. */
#define RECORD_SET(type)                                                                           \
	((struct record_set){ .record_size = sizeof(type), .key_size = sizeof(type) })
#define RECORD_SET_UP_TO(type, member)                                                             \
	((struct record_set){ .record_size = sizeof(type), .key_size = offsetof(type, member) })

/* Returns the record with this key, until the next call. A new one is zeros past its key. NULL
 * without memory. */
void *record_set_get(struct record_set *set, const void *key);

/* The same, but returns the index plus one, or 0. */
uint32_t record_set_number(struct record_set *set, const void *key);

/* Leaves an empty set of the same type. */
void record_set_clear(struct record_set *set);

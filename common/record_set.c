#include <vecmond/record_set.h>

#include <vecmond/hash.h>

#define FIRST_SLOTS 64

static char *record_at(const struct record_set *set, uint32_t number)
{
	return (char *)set->records + (number - 1) * set->record_size;
}

/* The slot that holds the key, or the free one where it belongs. */
static uint32_t *find_slot(const struct record_set *set, const void *key)
{
	uint64_t hash = hash_bytes(HASH_START, key, set->key_size);
	size_t at = (hash ^ hash >> 32) % set->slot_count;

	while (set->slots[at] && memcmp(record_at(set, set->slots[at]), key, set->key_size) != 0)
		at = (at + 1) % set->slot_count;
	return &set->slots[at];
}

static bool grow(struct record_set *set)
{
	size_t slot_count = MAX(2 * set->slot_count, FIRST_SLOTS);
	CLEANUP(freep) uint32_t *slots = calloc(slot_count, sizeof(*slots));
	void *records = slots ? reallocarray(set->records, slot_count / 2, set->record_size) : NULL;
	if (!records)
		return false;

	free(set->slots);
	set->records = records;
	set->slots = MOVE(slots);
	set->slot_count = slot_count;
	for (uint32_t number = 1; number <= set->count; number++)
		*find_slot(set, record_at(set, number)) = number;
	return true;
}

uint32_t record_set_number(struct record_set *set, const void *key)
{
	if (set->count == set->slot_count / 2 && !grow(set))
		return 0;

	uint32_t *slot = find_slot(set, key);
	if (!*slot) {
		*slot = (uint32_t)++set->count;
		memset(mempcpy(record_at(set, *slot), key, set->key_size), 0,
		       set->record_size - set->key_size);
	}
	return *slot;
}

void *record_set_get(struct record_set *set, const void *key)
{
	uint32_t number = record_set_number(set, key);

	return number ? record_at(set, number) : NULL;
}

void record_set_clear(struct record_set *set)
{
	free(set->records);
	free(set->slots);
	*set = (struct record_set){ .record_size = set->record_size, .key_size = set->key_size };
}

#include <vecmond/string_table.h>

#include <vecmond/hash.h>
#include <vecmond/text.h>

#include <errno.h>

#define FIRST_CAPACITY 4096

/* A string takes at least this much of the capacity, so that the slots stay at most half full. */
#define STRING_ROOM 8

/* A profile has hundreds of long names looked up for each sample, so this takes a word at a time.
 * Unlike that of hash.h, it is never stored. */
static uint64_t quick_hash(const char *text)
{
	size_t length = strlen(text), at = 0;
	uint64_t hash = HASH_START;

	for (uint64_t word; at + sizeof(word) <= length; at += sizeof(word)) {
		memcpy(&word, text + at, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash_string(hash, text + at);
}

/* The slot that holds text, or the free one where it belongs. */
static string_id *find_slot(const struct string_table *table, const char *text)
{
	size_t count = table->capacity / 4, at = quick_hash(text) % count;

	while (table->slots[at] && strcmp(table->bytes + table->slots[at], text) != 0)
		at = (at + 1) % count;
	return &table->slots[at];
}

static string_id find(const struct string_table *table, const char *text)
{
	return table->slots && text[0] ? *find_slot(table, text) : 0;
}

static int grow(struct string_table *table, size_t capacity)
{
	CLEANUP(freep) string_id *slots = calloc(capacity / 4, sizeof(*slots));
	char *bytes = slots ? realloc(table->bytes, capacity) : NULL;
	if (!bytes)
		return -ENOMEM;

	free(table->slots);
	bytes[0] = '\0';
	*table = (struct string_table){ bytes, MAX(table->size, 1), table->generation + 1, capacity,
					MOVE(slots) };
	for (string_id id = 1; id < table->size; id++)
		if (bytes[id] && !bytes[id - 1])
			*find_slot(table, bytes + id) = id;
	return 0;
}

string_id string_intern(struct string_table *table, const char *text)
{
	char clean[STRING_SIZE_MAX];

	/* Text that is in the table already needs no cleaning. */
	string_id id = find(table, text);
	if (id)
		return id;

	TEXT_COPY(clean, text);
	id = find(table, clean);
	if (id || !clean[0])
		return id;

	size_t room = MAX(strlen(clean) + 1, STRING_ROOM);
	if ((!table->slots || table->size + room > table->capacity) &&
	    grow(table, MAX(2 * table->capacity, FIRST_CAPACITY)) < 0)
		return 0;
	id = *find_slot(table, clean) = (string_id)table->size;
	strncpy(table->bytes + id, clean, room);
	table->size += room;
	table->generation++;
	return id;
}

const char *string_get(const struct string_table *table, string_id id)
{
	return id > 0 && id < table->size && !table->bytes[id - 1] ? table->bytes + id : "";
}

void string_move(string_id *id, const struct string_table *from, struct string_table *to)
{
	*id = string_intern(to, string_get(from, *id));
}

int string_table_succeed(const struct string_table *old, struct string_table *ret)
{
	*ret = (struct string_table){ .generation = old->generation };
	return grow(ret, MAX(old->capacity, FIRST_CAPACITY));
}

void string_table_done(struct string_table *table)
{
	free(table->bytes);
	free(table->slots);
}

/* Paths and symbols, each stored once and held by its index. All of them are valid, harmless text.
 *
 * A table only grows. To shed what is no longer held, its owner moves every record to a new one
 * with record_move_strings(). Not thread-safe. */
#pragma once

#include <vecmond/base.h>

#define STRING_SIZE_MAX 1024

typedef uint32_t string_id; /* Where the string starts. 0 is the empty one: unknown. */

/* All zeros is an empty table. Reading needs only bytes and size. */
struct string_table {
	char *bytes;
	size_t size;
	uint64_t generation; /* Changes whenever the bytes do. */
	size_t capacity;
	string_id *slots; /* A hash table, with one slot for every four bytes of capacity. */
};

/* Copies text as text_copy() does. Returns 0 without memory. */
string_id string_intern(struct string_table *table, const char *text);

/* Valid until the next string_intern(). An id that is not one of the table's gives "". */
const char *string_get(const struct string_table *table, string_id id);

/* Turns an id of one table into that of the same text in another. */
void string_move(string_id *id, const struct string_table *from, struct string_table *to);

/* Makes an empty table that can take all of old's strings without asking for memory. */
int string_table_succeed(const struct string_table *old, struct string_table *ret);

void string_table_done(struct string_table *table);

/* The types that a key's value can have. */
#pragma once

#include "config/table.h"

#define VALUE_BYTES_MAX 4095 /* Of one value, or one item of a list. */

enum value_shape {
	SHAPE_SINGLE, /* A new value replaces the old one. */
	SHAPE_ITEMS,  /* A list whose items are set apart by commas or spaces. */
	SHAPE_LINES,  /* A list that takes one item from each line. */
};

struct value_type {
	enum value_shape shape;
	/* Sets the field, or adds one item to it. Returns -ENOMEM, or -EINVAL with a problem that
	 * says what was expected. */
	int (*parse)(const struct key *key, const char *text, void *field, struct problem *problem);
	/* Prints the key's line or lines. */
	void (*print)(const struct key *key, const void *field, FILE *stream);
	/* Empties the field. NULL if it owns nothing and is not a list. */
	void (*clear)(void *field);
	const struct quantity *quantity; /* Of a number. */
};

/* In values.c, with the type of their field. */
extern const struct value_type switch_type;			 /* bool */
extern const struct value_type choice_type, switch_or_auto_type; /* An enum. */
extern const struct value_type level_type;			 /* int */
extern const struct value_type string_type;			 /* char * */
extern const struct value_type cpus_type;			 /* struct cpu_choice */
extern const struct value_type kinds_type;			 /* unsigned, a bit for each word */

/* In numbers.c. */
extern const struct value_type count_type;    /* unsigned */
extern const struct value_type rate_type;     /* unsigned, in hertz */
extern const struct value_type duration_type; /* uint64_t, in nanoseconds */
extern const struct value_type share_type;    /* double, from 0 to 1 */
extern const struct value_type factor_type;   /* double, 0 for auto */

/* In lists.c. Each is a struct string_list. */
extern const struct value_type addresses_type, networks_type, events_type, cgroups_type;

/* In rewrites.c: the rules of a struct workload_settings. */
extern const struct value_type rewrites_type;

/* Gives a key's field a value as it was typed, without its comment. Changes the text. */
int value_assign(const struct key *key, char *text, void *field, struct problem *problem);

/* Compares without regard to letter case, and takes - and _ for the same. */
bool same_word(const char *a, const char *b);

/* Writes a number's range as errors and the man page give it: "from 100ms to 1min". */
void number_range(const struct key *key, char *buffer, size_t size);

/* Cuts the next item off a list of SHAPE_ITEMS. Returns NULL after the last. */
char *list_next_item(const struct value_type *type, char **rest);

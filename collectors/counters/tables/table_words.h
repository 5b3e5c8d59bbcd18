/* The words of one line of an event table, and the values that they spell.
 * What fails returns -EINVAL, with the place and the cause in the problem. what names the value. */
#pragma once

#include <vecmond/event_table.h>

struct parser {
	struct event_table *table;
	struct problem *problem;
	unsigned line;
	char *rest;	     /* Of the line. */
	unsigned group_cost; /* Of the group being read. */
};

int parser_refuse(struct parser *parser, const char *format, ...) PRINTF(2, 3);

/* Returns the line's next word, which is empty at its end. */
char *parser_word(struct parser *parser);

/* Consumes the next word if it is this one. */
bool parser_flag(struct parser *parser, const char *flag);

int parser_copy_name(struct parser *parser, const char *what, const char *word, char *target,
		     size_t size);
int parser_choice(struct parser *parser, const char *what, const char *word,
		  const char *const choices[], size_t count, const char **ret);
int parser_code(struct parser *parser, const char *what, const char *word, uint64_t max,
		uint64_t *ret);
int parser_amount(struct parser *parser, const char *what, const char *word, double *ret);
int parser_id_set(struct parser *parser, const char *what, char *word, struct id_set *set);

#define TAKE_NAME(parser, what, array)                                                             \
	parser_copy_name(parser, what, parser_word(parser), array, sizeof(array))
#define CHOOSE(parser, what, choices, ret)                                                         \
	parser_choice(parser, what, parser_word(parser), choices, ARRAY_LEN(choices), ret)

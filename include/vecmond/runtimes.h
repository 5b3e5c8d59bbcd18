/* What is known of language runtimes, and of the places where software is installed. It comes from
 * config/runtimes/known.runtimes, which explains each field, and from a site's own runtimes.conf.
 *
 * Any thread may ask. What it is given stays valid for as long as the program runs. */
#pragma once

#include <vecmond/problem.h>
#include <vecmond/string_list.h>

/* A text that is not given is NULL. */
struct runtime {
	char *name;

	struct string_list installed;
	struct string_list prefix_marks;
	struct string_list functions;

	struct string_list objects;
	bool interpreter;
	char *frames;
	struct string_list jit_lists;
	char *naming_hint;
	char *scalar_advice;
	char *origin_limit;
	bool boxes_nans;
	bool reads_payloads;

	struct string_list executables;
	struct string_list code_options;
	struct string_list program_options;
	struct string_list value_options;
	struct string_list subcommands;
	struct string_list modules;
	bool joins_letters;
	char *ending_letters;
	bool code_follows;
	bool no_operand;
};

/* Ended by one without a name. */
const struct runtime *runtimes(void);

#define RUNTIME_FOREACH(each) for (const struct runtime *each = runtimes(); (each)->name; (each)++)

struct runtime_table;

/* Reads the built-in runtimes and then the site's file, which need not exist. */
int runtime_table_read(const char *path, struct problem *problem, struct runtime_table **ret);

void runtime_table_free(struct runtime_table *table); /* Accepts NULL. */

/* Takes the table over, and makes it the one that runtimes() gives. Only one thread may call it. */
void runtimes_use(struct runtime_table *table);

bool patterns_match(const struct string_list *patterns, const char *text);

/* Whether a program, library, header or module is where package managers put theirs. */
bool path_is_installed(const char *path);

/* Whether a function is a library's even where it was compiled into the user's program, as
 * templates and start-up code are. Either name may be empty. */
bool source_is_installed(const char *function, const char *file);

/* The interpreter that a file with this base name belongs to, or NULL. */
const struct runtime *interpreter_of(const char *object);

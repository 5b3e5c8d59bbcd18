/* Settings in the making. A draft remembers where each key was set, which decides how the next
 * value combines with it, and lets a late error name a file and a line. */
#pragma once

#include "config/table.h"

/* Where something was typed. */
struct place {
	const char *text; /* A file's path or an override. Must outlive the draft. */
	unsigned line;	  /* 0 on the command line. */
};

struct draft;

/* Starts from the defaults. Every later error is described in problem, with its place, except
 * -ENOMEM. */
int draft_new(struct problem *problem, struct draft **ret);

/* Makes a section the current one. label is its NAME, or "". */
int draft_enter(struct draft *draft, struct place place, const char *section, const char *label);

/* Ends the current section, as the end of a file does. */
void draft_leave(struct draft *draft);

/* Sets a key of the current section. Changes value, which must live as long as its file is read. */
int draft_set(struct draft *draft, struct place place, const char *name, char *value);

/* Fills in what depends on other keys, checks them against each other and gives up the settings. */
int draft_finish(struct draft *draft, struct settings **ret);

void draft_free(struct draft *draft); /* Accepts NULL. */
DEFINE_CLEANUP(struct draft *, draft_free)

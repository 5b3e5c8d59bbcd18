/* Which back end to try next, and the story of those that were passed over. Pure. */
#pragma once

#include "collectors/registers/backend.h"

#define CANDIDATES_MAX 4

struct choice {
	const struct register_backend *candidates[CANDIDATES_MAX]; /* Best first. */
	unsigned count;
	unsigned next;
	const struct backend_set *set;
	enum backend_choice wanted;
	bool has_target;
	struct problem story; /* Each failure so far, and the first remedy. */
};

void choice_begin(struct choice *choice, const struct backend_set *set, enum backend_choice wanted,
		  bool has_target);

/* NULL when none is left. */
const struct register_backend *choice_next(struct choice *choice);

/* The last candidate could not be opened. */
void choice_refused(struct choice *choice, const struct problem *why);

/* The last candidate opened and then failed. Even if the settings named it, `auto` takes over. */
void choice_broke(struct choice *choice, const struct problem *why);

/* The last candidate works. */
void choice_settled(struct choice *choice);

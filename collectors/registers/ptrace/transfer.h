/* A read or write that a stop has cut short, and the calls that move the rest of it.
 *
 * A short count does not tell who cut it. So a transfer is taken up again only where Linux would
 * have gone on until all was moved, had no signal come. Where an error or the end of the data cut
 * it, the next call meets the same, and the count stands. */
#pragma once

#include "collectors/registers/ptrace/call.h"

struct transfer {
	struct call call; /* As the program made it. Its result is all that has been moved. */
	const struct transfer_kind *kind;
	unsigned later_parts; /* How many calls have moved something since. */
};

/* Whether the call, which the stopped thread is returning from, is such a transfer. */
bool transfer_find(pid_t tid, const struct call *call, struct transfer *ret);

/* The call that moves the next part. Returns false if nothing is left. */
bool transfer_next(pid_t tid, const struct transfer *transfer, struct call *ret);

/* Takes the positive result of that call. */
void transfer_count(pid_t tid, struct transfer *transfer, uint64_t moved);

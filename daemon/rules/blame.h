/* Finds where most of a fault's hits are: first the thread and file, then the instruction.
 *
 * A worker thread has 80 hits at several instructions of libopenblas, and the main thread has 20 in
 * numpy. The blame goes to the worker, and to its most frequent instruction in libopenblas.
 * This counts hits, where the table of time counts all samples: a fault need not be in hot code. */
#pragma once

#include "daemon/rules/raw_site.h"

struct blamed_file {
	struct raw_site raw;
	uint64_t hits; /* Of this thread in this file. */
	uint64_t lead; /* Of this instruction over the others there. */
};

struct blame {
	struct blamed_file files[4];
};

void blame_add(struct blame *blame, const struct raw_site *raw);

/* The site with the most hits, of this thread if it has any. blame must have had a hit. */
const struct raw_site *blame_worst(const struct blame *blame, uint32_t tid);

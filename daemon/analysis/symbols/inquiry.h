/* The work behind an answer, which one of the resolver's workers does. It can block for good. */
#pragma once

#include "daemon/analysis/symbols/known_files.h"
#include "daemon/analysis/symbols/resolver.h"
#include "daemon/child.h"

/* What a worker keeps between questions. */
struct inquiry {
	struct known_files *known;
	struct child symbolizer; /* Started when first needed. */
};

/* Returns the answer that the question alone gives: a site's base name and offset. */
void answer_init(struct answer *answer, const struct question *question);

/* Adds to such an answer whatever can be learnt. */
void inquiry_work(struct inquiry *inquiry, struct answer *answer);

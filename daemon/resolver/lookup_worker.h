/* The work behind an answer, which one of the resolver's workers does. It can block for good. */
#pragma once

#include "daemon/resolver/code_names.h"
#include "daemon/resolver/known_files.h"
#include "daemon/resolver/resolver.h"

/* What a worker keeps between questions. */
struct lookup_worker {
	struct known_files *known;
	struct symbolizer symbolizer;
};

/* Returns the answer that the question alone gives: a site's base name and offset. */
void answer_init(struct answer *answer, const struct question *question);

/* Adds to such an answer whatever can be learnt. */
void lookup_worker_answer(struct lookup_worker *worker, struct answer *answer);

/* The last few places where a process's threads wrote wide registers. One of them may have left the
 * upper halves in use, which slows the SSE code that runs next. */
#pragma once

#include "daemon/rules/raw_site.h"

/* Starts as all zeros. */
struct wide_code {
	struct raw_site sites[SUSPECTS_MAX]; /* The latest first. */
};

/* For a sample whose instruction, at `at`, writes wide registers. */
void wide_code_add(struct wide_code *code, const struct capture *capture, int at);

/* Gives this thread's sites, the latest first, and returns their number. */
unsigned wide_code_of_thread(const struct wide_code *code, uint32_t tid,
			     struct raw_site ret[static SUSPECTS_MAX]);

/* The health of one source of data, as its collector reports it. */
#pragma once

#include <vecmond/problem.h>

struct source_status {
	bool up;
	char backend[32];
	/* Why the source is down. While it is up, what it had to leave out or pass over. */
	struct problem problem;
};

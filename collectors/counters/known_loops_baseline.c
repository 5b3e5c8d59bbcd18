/* Outside x86 and arm64, no table has an event that needs more than the baseline loops. */
#include "collectors/counters/known_loops.h"

size_t known_loops_extended(const struct known_loop *ret[EXTENDED_LOOPS_MAX])
{
	(void)ret;
	return 0;
}

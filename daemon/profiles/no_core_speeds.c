#include "daemon/profiles/core_speeds.h"

const struct core_speeds *core_speeds_here(void)
{
	return NULL;
}

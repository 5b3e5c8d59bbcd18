/* The default thresholds, for the tests of the rules. */
#pragma once

#include "tests/unit/unit.h"

#include <vecmond/settings.h>

static inline struct thresholds default_thresholds(void)
{
	CLEANUP(settings_freep) struct settings *settings = NULL;
	struct problem problem;

	ck_assert_int_eq(settings_load(&(struct settings_origin){ .path = "/dev/null" }, &problem,
				       &settings),
			 0);
	return settings->findings.thresholds;
}

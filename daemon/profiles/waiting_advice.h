/* Turns a process's waiting into an opportunity. Pure. */
#pragma once

#include "daemon/profiles/waiting.h"

#include <vecmond/opportunity.h>

/* Whether there is enough of it, and enough samples have shown it. */
bool waiting_is_notable(const struct function_times *times, uint64_t waiting_ns);

struct opportunity waiting_opportunity(const struct function_times *times, uint64_t waiting_ns,
				       const struct waiting_place *place,
				       struct string_table *strings);

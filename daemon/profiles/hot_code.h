/* Reads the lists of a process's hottest code from its table of time. Before any of it has been
 * named, they hold the hottest stretch of code, by its file and offset. */
#pragma once

#include "daemon/profiles/function_times.h"

#include <vecmond/snapshot.h>

struct raw_site;

#define HOT_SITES_MAX 5

/* The functions with most time, of any kind. */
struct hot_functions hot_code_functions(const struct function_times *times,
					struct string_table *strings);

/* The functions with most vector time, the hottest first. Returns their number. */
unsigned hot_code_sites(const struct function_times *times, struct string_table *strings,
			struct hot_site_record ret[static HOT_SITES_MAX]);

/* Fills in the location and instruction of the function with most recent vector time. Returns false
 * if there is none. */
bool hot_code_recent_site(const struct function_times *times, struct string_table *strings,
			  struct raw_site *ret);

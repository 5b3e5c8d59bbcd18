#include "daemon/analysis/wide_code.h"

#include "daemon/profiles/function_times.h"

#include <string.h>

static bool is_same_code(const struct raw_site *site, const struct capture *capture)
{
	return site->tid == capture->task.tid &&
	       site->location.address / STRETCH_BYTES ==
		       capture->location.address / STRETCH_BYTES &&
	       location_same_object(&site->location, &capture->location);
}

void wide_code_add(struct wide_code *code, const struct capture *capture, int at)
{
	size_t i = 0;

	while (i + 1 < SUSPECTS_MAX && !is_same_code(&code->sites[i], capture))
		i++;

	struct raw_site site = code->sites[i];
	if (!is_same_code(&site, capture))
		raw_site_from_capture(capture, at, &site);
	memmove(&code->sites[1], &code->sites[0], i * sizeof(site));
	code->sites[0] = site;
}

unsigned wide_code_of_thread(const struct wide_code *code, uint32_t tid,
			     struct raw_site ret[static SUSPECTS_MAX])
{
	unsigned count = 0;

	for (size_t i = 0; i < SUSPECTS_MAX; i++)
		if (code->sites[i].tid == tid)
			ret[count++] = code->sites[i];
	return count;
}

#include "daemon/server/profile_document.h"

#include "daemon/formats/pprof/pprof.h"

#include <errno.h>
#include <string.h>

#define DEFAULT_SECONDS 10

/* 0 unless all of the text is a number up to the limit. */
static uint32_t number_of(const char *text, uint32_t limit)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);

	return *end || number > limit ? 0 : (uint32_t)number;
}

unsigned profile_seconds(const char *text)
{
	return text ? number_of(text, PROFILE_SECONDS_MAX) : DEFAULT_SECONDS;
}

int render_profile(const struct document *document, const struct document_input *input, char **ret,
		   size_t *ret_size)
{
	const struct profile *all = input->profile;
	CLEANUP(freep) struct profile_row *rows = calloc(all->row_count + 1, sizeof(*rows));
	uint32_t pid = input->argument ? number_of(input->argument, UINT32_MAX) : 0;
	struct profile part = *all;

	(void)document;
	if (!rows)
		return -ENOMEM;
	part.rows = rows;
	part.row_count = 0;
	part.by_process = input->argument && strcmp(input->argument, "each") == 0;
	for (const struct profile_row *row = all->rows; row < all->rows + all->row_count; row++) {
		uint64_t time_ns = row->tick * PROFILE_TICK_NS;

		if (time_ns >= all->span.start_ns && time_ns < all->span.end_ns &&
		    viewer_may_see(input->viewer, row->uid) &&
		    (!input->argument || part.by_process || (pid && row->pid == pid)))
			rows[part.row_count++] = *row;
	}
	return pprof_write(&part, ret, ret_size);
}

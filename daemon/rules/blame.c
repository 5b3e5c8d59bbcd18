#include "daemon/rules/blame.h"

#include "daemon/rules/majority.h"

void blame_add(struct blame *blame, const struct raw_site *raw)
{
	struct blamed_file *file = NULL, *least = blame->files;

	for (size_t i = 0; i < ARRAY_LEN(blame->files); i++) {
		struct blamed_file *each = &blame->files[i];

		if (each->hits && each->raw.tid == raw->tid &&
		    location_same_object(&each->raw.location, &raw->location))
			file = each;
		if (each->hits < least->hits)
			least = each;
	}
	/* A newcomer takes over the weakest entry with its count (the Space-Saving algorithm). */
	if (!file) {
		file = least;
		file->lead = 0;
	}
	file->hits++;
	if (majority_vote(&file->lead, file->raw.location.address == raw->location.address))
		file->raw = *raw;
}

const struct raw_site *blame_worst(const struct blame *blame, uint32_t tid)
{
	size_t best = 0;

	for (size_t i = 1; i < ARRAY_LEN(blame->files); i++) {
		bool ours = blame->files[i].raw.tid == tid;
		bool best_ours = blame->files[best].raw.tid == tid;

		if (blame->files[i].hits > 0 &&
		    (ours != best_ours ? ours : blame->files[i].hits > blame->files[best].hits))
			best = i;
	}
	return &blame->files[best].raw;
}

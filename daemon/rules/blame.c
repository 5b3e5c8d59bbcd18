#include "daemon/rules/blame.h"

#include "daemon/rules/majority.h"

void blame_add(struct blame *blame, const struct raw_site *raw)
{
	struct blamed_place *place = NULL, *least = blame->places;

	for (size_t i = 0; i < ARRAY_LEN(blame->places); i++) {
		struct blamed_place *each = &blame->places[i];

		if (each->hits && each->raw.tid == raw->tid &&
		    location_same_object(&each->raw.location, &raw->location))
			place = each;
		if (each->hits < least->hits)
			least = each;
	}
	/* A newcomer takes over the weakest place with its count (the Space-Saving algorithm). */
	if (!place) {
		place = least;
		place->lead = 0;
	}
	place->hits++;
	if (majority_vote(&place->lead, place->raw.location.address == raw->location.address))
		place->raw = *raw;
}

const struct raw_site *blame_worst(const struct blame *blame, uint32_t tid)
{
	size_t best = 0;

	for (size_t i = 1; i < ARRAY_LEN(blame->places); i++) {
		bool ours = blame->places[i].raw.tid == tid;
		bool best_ours = blame->places[best].raw.tid == tid;

		if (blame->places[i].hits > 0 &&
		    (ours != best_ours ? ours : blame->places[i].hits > blame->places[best].hits))
			best = i;
	}
	return &blame->places[best].raw;
}

#include "daemon/formats/json/parts.h"

#include <vecmond/snapshot.h>

#include <math.h>

#define SHARE_DECIMALS 6
#define SHARE_UNITS 1e6

/* Clients may rely on these keys of width_share. Others appear only where they have time. */
#define COMMON_WIDTHS                                                                              \
	(1u << WIDTH_NONE | 1u << WIDTH_SCALAR | 1u << WIDTH_128 | 1u << WIDTH_256 |               \
	 1u << WIDTH_512)

/* A mix summed along one of its axes. */
struct split {
	const char *const *names;
	size_t count;
	uint64_t ns[MAX((int)CLASS_COUNT, (int)WIDTH_COUNT)];
};

static struct split split_by_class(const struct mix *mix)
{
	struct split split = { .names = class_names, .count = CLASS_COUNT };

	for (enum instruction_class c = 0; c < CLASS_COUNT; c++)
		split.ns[c] = mix_of_class(mix, c);
	return split;
}

static struct split split_by_width(const struct mix *mix)
{
	struct split split = { .names = width_names, .count = WIDTH_COUNT };

	for (enum width width = 0; width < WIDTH_COUNT; width++)
		split.ns[width] = mix_of_width(mix, width);
	return split;
}

static void put_seconds(struct json_builder *json, const char *key, struct split split)
{
	json_open_object(json, key);
	for (size_t i = 0; i < split.count; i++)
		if (split.ns[i] > 0)
			json_put_seconds(json, split.names[i], split.ns[i]);
	json_close(json);
}

/* Rounds the running sum and not each share, so that the printed shares sum to exactly 1. */
static void put_shares(struct json_builder *json, const char *key, struct split split,
		       uint64_t total_ns, unsigned always)
{
	uint64_t sum_ns = 0, sum_units = 0;

	json_open_object(json, key);
	for (size_t i = 0; i < split.count; i++) {
		if (split.ns[i] == 0 && !(always & 1u << i))
			continue;
		if (total_ns == 0) {
			json_put_null(json, split.names[i]);
			continue;
		}
		sum_ns += split.ns[i];
		uint64_t units = (uint64_t)llround(SHARE_UNITS * (double)sum_ns / (double)total_ns);
		json_put_decimal(json, split.names[i], units - sum_units, SHARE_DECIMALS);
		sum_units = units;
	}
	json_close(json);
}

void json_put_mix_seconds(struct json_builder *json, const struct mix *mix)
{
	json_put_seconds(json, "sampled_seconds", mix_total(mix));
	put_seconds(json, "class_seconds", split_by_class(mix));
	put_seconds(json, "width_seconds", split_by_width(mix));
}

void json_put_width_shares(struct json_builder *json, const uint64_t ns[static WIDTH_COUNT])
{
	struct split split = { .names = width_names, .count = WIDTH_COUNT };
	uint64_t total_ns = 0;

	for (enum width width = 0; width < WIDTH_COUNT; width++)
		total_ns += split.ns[width] = ns[width];
	put_shares(json, "width_share", split, total_ns, COMMON_WIDTHS);
}

void json_put_mix_shares(struct json_builder *json, const struct mix *mix)
{
	uint64_t total_ns = mix_total(mix);

	json_put_seconds(json, "sampled_seconds", total_ns);
	json_put_seconds(json, "vector_seconds", mix_of_vector_unit(mix));
	json_put_width_shares(json, split_by_width(mix).ns);
	put_shares(json, "class_share", split_by_class(mix), total_ns, (1u << CLASS_COUNT) - 1);
}

void json_put_clock(struct json_builder *json, const struct snapshot_status *status)
{
	json_put_time(json, "time", status->time_ns);
	json_put_time(json, "started", status->started_ns);
	json_put_seconds(json, "clock_seconds", status->monotonic_ns);
}

void json_put_sources(struct json_builder *json, const char *key,
		      const struct source_status *sources)
{
	json_open_array(json, key);
	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		json_open_object(json, NULL);
		json_put_text(json, "name", source_names[source]);
		json_put_fields(json, source_fields, &sources[source]);
		json_close(json);
	}
	json_close(json);
}

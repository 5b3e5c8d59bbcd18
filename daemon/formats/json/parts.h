/* The parts that several replies have in common. Each puts members into the open object. */
#pragma once

#include "daemon/formats/json/records.h"

#include <vecmond/vocabulary.h>

struct finding;
struct job_record;
struct mix;
struct snapshot_status;
struct source_status;

/* What a client needs to turn two readings of a total into a rate. */
void json_put_clock(struct json_builder *json, const struct snapshot_status *status);

void json_put_sources(struct json_builder *json, const char *key,
		      const struct source_status *sources);

/* The mix as totals in seconds. */
void json_put_mix_seconds(struct json_builder *json, const struct mix *mix);

/* Time by width, as shares that sum to 1. */
void json_put_width_shares(struct json_builder *json, const uint64_t ns[static WIDTH_COUNT]);

/* The mix as shares that sum to 1. */
void json_put_mix_shares(struct json_builder *json, const struct mix *mix);

void json_put_finding(struct json_builder *json, const struct string_table *strings,
		      const struct finding *finding);
void json_put_job(struct json_builder *json, const struct string_table *strings,
		  const struct job_record *job);

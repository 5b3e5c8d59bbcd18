/* What `vecmond doctor` finds out, by trying each source as the user who runs it.
 *
 * The daemon watches whole CPUs and `stat` only one process, so the two need different privileges
 * and are tried apart. */
#pragma once

#include "daemon/commands/doctor/estimate_proof.h"

#include <vecmond/counter_check.h>
#include <vecmond/source.h>
#include <vecmond/vocabulary.h>

struct loaded_settings;
struct platform;

/* The sampler's attempt to catch a child that multiplies NaNs. */
struct proof_of_sampling {
	unsigned samples; /* With registers. */
	unsigned hits;
	char instruction[96];
	bool caught;
};

struct checkup {
	char microarch[32];
	char kernel[72];
	unsigned cpus;
	unsigned uid;
	int paranoid;
	bool locked_down;
	struct source_status daemon[SOURCE_COUNT];
	struct source_status listen;
	bool port_taken;
	struct source_status stat[SOURCE_COUNT];
	struct proof_of_sampling proof;
	struct estimate_proof estimate; /* Only if `stat` has that source. */
	struct counter_check *checks;
	size_t check_count;
};

/* Fills in a zeroed checkup, and takes the plan of the loaded settings. It leaves this process with
 * no more privileges than the daemon keeps. */
int checkup_make(struct checkup *checkup, const struct platform *platform, const struct host *host,
		 struct loaded_settings *loaded);

bool checkup_has_wrong_counter(const struct checkup *checkup);

/* Whether faults can be found, by the daemon for root and by `stat` for others, and no exact
 * counter is wrong. A missing PMU is normal. */
bool checkup_is_good(const struct checkup *checkup);

void checkup_print_text(const struct checkup *checkup, FILE *stream);
int checkup_print_json(const struct checkup *checkup, FILE *stream);

void checkup_done(struct checkup *checkup);

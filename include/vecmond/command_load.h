/* Tells whether a command keeps all of its CPUs busy, from the weights of its samples. If it does,
 * whatever `stat` computes holds the command up. If not, that runs beside it. */
#pragma once

#include <vecmond/base.h>

/* Starts as all zeros. */
struct command_load {
	bool fills_cpus; /* In the last half second that was reviewed. */
	uint64_t since_ns;
	uint64_t sampled_ns; /* The caller adds each sample's weight. */
};

void command_load_review(struct command_load *load, uint64_t now_ns);

/* Finds the earlier run that a process is compared with, and keeps its own for later ones. */
#pragma once

#include "daemon/analysis/process.h"

/* Once its program is known. saved_run is as in struct analysis_options. */
void comparison_begin(struct process *process, const struct baselines *learnt,
		      const struct baselines *saved_run);

/* Renews its program's baseline if that is due, unless the run has lost something. */
void comparison_learn(struct process *process, struct baselines *baselines, bool learn_all,
		      uint64_t now_s);

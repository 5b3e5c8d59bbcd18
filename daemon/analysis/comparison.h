/* Finds the earlier run that a process is compared with, and keeps its own for later ones. */
#pragma once

#include "daemon/analysis/process.h"

/* Call it once the process's program is known. If there is a saved run, as with `stat --baseline`,
 * that is used in place of what has been learnt, whoever ran it and wherever. */
void comparison_begin(struct process *process, const struct baselines *learnt,
		      const struct baselines *saved_run);

/* Renews its program's baseline if that is due. A run that has lost vector instructions, or has
 * none to lose, is kept only with learn_all. */
void comparison_learn(struct process *process, struct baselines *baselines, bool learn_all,
		      uint64_t now_s);

/* Made-up replays of a loop, on a made-up core. */
#pragma once

#include "daemon/profiles/loop_notes.h"

/* y[i] = a * x[i] + y[i] on 1,000 doubles, one at a time. Change it as a test needs. */
struct replay_loop rig_axpy(void);

/* The notes of a try that ran only this loop, with that many cycles to a pass. The core has 3 GHz,
 * caches of 32 KiB, 1 MiB and 16 MiB, and gets 96, 36 and 12 GB/s from beyond each. */
struct loop_notes rig_notes(struct replay_loop loop, double cycles);

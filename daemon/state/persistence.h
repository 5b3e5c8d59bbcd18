/* Keeps the daemon's memory across restarts and crashes: decides what to save and when, and leaves
 * the disk to a thread. A failure is logged once, is retried, and never stops the daemon.
 * Times are on CLOCK_MONOTONIC. */
#pragma once

#include "daemon/state/stored.h"

struct persistence;

/* Loads into memory. It waits a few seconds at most; what a slow disk yields later is merged then.
 */
int persistence_new(const char *directory, const struct memory *memory, struct persistence **ret);

/* Takes in what the thread has finished. Returns what is wrong; its reason is empty if nothing is.
 */
const struct problem *persistence_poll(struct persistence *store, uint64_t now_ns);

/* Starts a save if there is news, or if too much would be at stake by the next call, at next_ns. */
void persistence_save_if_due(struct persistence *store, uint64_t now_ns, uint64_t next_ns);

/* Saves everything and waits for that, unless the disk does not answer. */
void persistence_finish(struct persistence *store);

const char *persistence_directory(const struct persistence *store);

void persistence_free(struct persistence *store); /* Accepts NULL. */

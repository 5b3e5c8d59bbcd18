/* The last hour, in a ring of fixed size that the collector fills from its snapshots. */
#pragma once

#include <vecmond/problem.h>

struct snapshot;

/* Holds no pointer: history_size() bytes of it cross to the server as they are. */
struct history;

struct history *history_new(void); /* Release with free(). NULL without memory. */
size_t history_size(void);

/* Whether size bytes from another process are safe to use as a history. */
bool history_valid(const void *data, size_t size);

/* Called for every snapshot. */
void history_record(struct history *history, const struct snapshot *snapshot);

/* Changes whenever a point has been added, so that an unchanged history is not sent again. */
uint64_t history_generation(const struct history *history);

/* In the state directory, so that a restart shows as a mark and not as an empty chart. */
int history_load(struct history *history, const char *directory, struct problem *problem);
int history_save(const struct history *history, const char *directory, struct problem *problem);

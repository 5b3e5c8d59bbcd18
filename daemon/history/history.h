/* The last hour, in a ring of fixed size that the collector fills from its snapshots. */
#pragma once

#include <vecmond/base.h>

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

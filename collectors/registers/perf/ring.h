/* Reads the records of a perf event's ring, which is a page of control and then the data. */
#pragma once

#include <vecmond/base.h>

#include <linux/perf_event.h>

#define RECORD_WORDS_MAX 8192 /* A record's size has 16 bits. */

struct ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;   /* Of the data: a power of two. */
	uint64_t lost; /* Samples that the kernel dropped. A throttling counts as one. */
};

/* Copies the next sample into record, and passes over every other type. Returns its size, 0 if
 * there is none, or -EBADMSG if the ring makes no sense. */
int ring_next_sample(struct ring *ring, uint64_t record[RECORD_WORDS_MAX]);

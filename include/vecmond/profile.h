/* Samples with their call stacks, over a span of time.
 *
 * Like a snapshot's, its records hold no pointer, register value or address, so they cross to the
 * server as they are. They refer to each other by number: an index plus one. */
#pragma once

#include <vecmond/string_table.h>
#include <vecmond/vocabulary.h>

#define PROFILE_SECONDS_MAX 300
#define PROFILE_TICK_NS (250 * NS_PER_MS)

struct profile_frame {
	uint64_t offset;  /* In the object. */
	string_id object; /* Empty for Python. */
	string_id build_id;
	string_id function;
	string_id file;
	uint64_t line;
};

/* Stacks form a tree. A node is the stack that runs from its frame to the root. */
struct profile_node {
	uint32_t frame;
	uint32_t parent; /* Below the node's own number. 0 for the outermost frame. */
};

/* The samples that agree in all but the last two fields. */
struct profile_row {
	uint32_t tick; /* CLOCK_MONOTONIC, in units of PROFILE_TICK_NS. */
	uint32_t pid;
	uint32_t uid;
	string_id workload;
	uint32_t node;
	uint16_t class;
	uint16_t width;
	uint64_t samples;
	uint64_t ns;
};

struct profile_span {
	uint64_t start_ns;    /* CLOCK_MONOTONIC. Every sample between these two is there. */
	uint64_t end_ns;      /* Before the start, if that has only just come. */
	uint64_t wall_end_ns; /* CLOCK_REALTIME. */
	uint64_t period_ns;   /* Between two samples, but for bursts. */
};

struct profile {
	struct profile_span span;
	struct string_table strings; /* Borrowed, like the arrays. */
	const struct profile_frame *frames;
	size_t frame_count;
	const struct profile_node *nodes;
	size_t node_count;
	const struct profile_row *rows;
	size_t row_count;
	bool by_process; /* Whether a reader wants the samples of each process kept apart. */
};

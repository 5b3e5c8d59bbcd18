/* A recording is what inspect() saw of one program, about once in each millisecond of its CPU time.
 * It holds no register value and no address. Its file is gzipped text with a sample on each line.
 *
 * It has two or three parts: the program's start, its steady work, and for a program that changes
 * in mid-run, its steady work after that. */
#pragma once

#include <vecmond/inspect.h>

#define RECORDING_HZ 997
#define RECORDING_PARTS_MAX 3
#define RECORDING_PROCESSES_MAX 8

struct recorded_sample {
	uint32_t process; /* From 0, in the order of their first samples. */
	uint32_t thread;  /* From 1, likewise. */
	enum isa isa;
	bool has_registers;
	struct code_location location; /* Only for a sample that has lanes or a symptom. */
	struct observation seen;
};

struct recording {
	struct recorded_sample *samples;
	size_t count;
	size_t part_count;
	size_t part_starts[RECORDING_PARTS_MAX + 1]; /* And the end of the last. */
};

/* Returns false if the file is missing or damaged. */
bool recording_read(const char *path, struct recording *ret);
void recording_done(struct recording *recording);

struct recording_writer;

/* These end the program if memory runs out. recording_close() frees the writer. */
struct recording_writer *recording_create(const char *path); /* NULL if it cannot. */
void recording_write(struct recording_writer *writer, const struct capture *capture);
void recording_begin_part(struct recording_writer *writer);
bool recording_close(struct recording_writer *writer);

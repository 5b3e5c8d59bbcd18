/* Where one process spends its time, by function and by the sort of code, in bounded space.
 *
 * A sample waits under its address until the resolver has told which function holds it. From then
 * on that function's samples need no question. Names are asked for only in files whose code could
 * be faster. What is too light to keep apart stays with its file. It holds addresses, so it stays
 * in the collector. */
#pragma once

#include <vecmond/finding.h>
#include <vecmond/libraries.h>
#include <vecmond/survey.h>

struct answer;
struct question;

struct code_time {
	uint64_t samples;
	uint64_t ns;
	uint64_t trait_ns[CODE_TRAIT_COUNT];
};

/* The line of the user's code that most stacks have come from. */
struct caller_vote {
	struct frame frame;
	unsigned lead;
};

struct timed_file {
	struct code_location location; /* Of some sample in it. Files are told apart by name. */
	library_set libraries;	       /* Those that all of it belongs to. */
	bool generated;		       /* Made at run time, perhaps in a memfd. */
	bool suspect;		       /* Its samples wait for names. */
	string_id path;		       /* 0 until the resolver has answered. */
	struct code_time rest;	       /* Neither waiting nor in a known function. */
	struct caller_vote caller;
};

struct timed_function {
	uint64_t start; /* Addresses. */
	uint64_t end;
	unsigned file;
	string_id name;
	struct library_match libraries;
	struct code_time time;
	struct caller_vote caller;
};

struct waiting_samples {
	uint64_t address;
	uint64_t ns;
	uint32_t samples;
	uint16_t traits;
	uint8_t file;
	bool asked;
};

#define TIMED_FILES_MAX 24
#define TIMED_FUNCTIONS_MAX 32

/* Starts as all zeros. */
struct function_times {
	uint64_t samples;
	uint64_t ns;
	uint64_t kernel_ns;
	double squares; /* Of the samples' weights in seconds, which differ during a burst. */
	struct timed_file *files;
	size_t file_count;
	struct timed_function *functions;
	size_t function_count;
	struct waiting_samples *waiting;
	size_t waiting_count;
};

void code_time_add(struct code_time *sum, const struct code_time *term);
uint64_t code_time_arithmetic(const struct code_time *time);

/* The name under which a location's file is kept. Empty if the capture does not tell. */
const char *location_name(const struct code_location *location);

/* Whether it is an interpreter, or code that was made at run time. */
bool file_is_interpreted(const struct timed_file *file);

/* traits are the survey's, and those in `suspect` make the file's functions worth naming. */
void function_times_add(struct function_times *times, const struct capture *capture,
			unsigned traits, unsigned suspect);

/* Each returns NULL if it is not known. */
struct timed_function *function_times_function_at(const struct function_times *times,
						  uint64_t address);
struct timed_file *function_times_file(const struct function_times *times, const char *name);

/* The time of a file that is in no known function. */
struct code_time function_times_unnamed(const struct function_times *times, unsigned file);

/* The time that waits and has not been asked about. */
uint64_t function_times_unasked(const struct function_times *times);

/* Puts the addresses that are most worth a name into the question. */
void function_times_ask(const struct function_times *times, struct question *question);

/* Takes what it can use from any answer about this process's sites. */
void function_times_learn(struct function_times *times, const struct answer *answer,
			  struct string_table *strings);

void function_times_move_strings(struct function_times *times, const struct string_table *from,
				 struct string_table *to);

void function_times_done(struct function_times *times);

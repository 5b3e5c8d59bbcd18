/* The one table of where a process spends its time: by function, for every kind of code, in
 * bounded space. Hot sites, opportunities, slow libraries, waiting and FLOPs are all read from it.
 *
 * A sample's time is in exactly one of these places:
 *
 *   functions[]   if its address is in a function whose bounds are known;
 *   spots[]       else under its own address, until function_names.h has found that function;
 *   files[].rest  once its spot or function has had to make room for a hotter one;
 *   total alone   if it is in the kernel, or its file has had to make room.
 *
 * The table holds addresses, so it stays in the collector. Rows move when it changes: keep a
 * function's id or address, and no pointer. */
#pragma once

#include "daemon/profiles/code_time.h"
#include "daemon/profiles/loop_notes.h"

#include <vecmond/finding.h>
#include <vecmond/libraries.h>

#define TIMED_FILES_MAX 24
#define TIMED_FUNCTIONS_MAX 48
#define SPOTS_MAX 256

/* Recent time fades to 1/e for each such span in which the process runs. Sleep fades nothing. */
#define RECENT_TIME_NS (15 * NS_PER_S)

/* Instructions that are this close are probably in one loop. */
#define LOOP_BYTES 256

/* Where the bounds of a function are not known, code this long stands in for it. */
#define STRETCH_BYTES 1024

/* The line of the user's code that most stacks have come from. */
struct caller_vote {
	struct frame frame;
	uint64_t lead; /* See majority.h. */
};

struct timed_file {
	struct code_location location;	/* Of some sample in it. Files are told apart by name. */
	struct library_match libraries; /* What holds for all of it. */
	bool of_interpreter;
	bool generated; /* Made at run time, perhaps in a memfd. */
	string_id path; /* 0 until the resolver has answered. */
	bool installed; /* That path is where package managers put their files. */
	struct code_time rest;
	struct caller_vote caller;
};

/* The samples at one instruction whose function is not known yet. */
struct spot {
	uint64_t address;
	uint64_t ns;
	float recent_ns;
	float inherited_ns; /* From the spot that it replaced. Counts only for staying. */
	uint32_t samples;
	string_id instruction; /* Only of a vector instruction. */
	uint16_t traits;       /* Bits of enum code_trait. */
	uint8_t class;
	uint8_t width;
	uint8_t file;
};

/* The same in every process that runs a function, wherever it is mapped. All zeros for code that
 * was made at run time, or whose bounds are not known. */
struct function_id {
	uint64_t file;	/* A hash of the path and the build id. */
	uint64_t start; /* Offsets in the file. */
	uint64_t end;
};

struct timed_function {
	uint64_t start; /* Addresses in this process. */
	uint64_t end;
	bool has_bounds; /* If not, those two are only a stretch around its site. */
	struct function_id id;
	unsigned file;	/* An index of files[]. */
	string_id name; /* 0 if it has no symbol. */
	struct library_match libraries;
	struct code_time time;
	bool library;			/* It is not the user's own code. */
	const struct runtime *compiler; /* Of code that was made at run time, if it is known. */
	uint64_t checked_ns; /* For such code, time.ns when its name was last found to hold. */
	struct caller_vote caller;
	double flops_per_cpu_second; /* These two come from replay, and are 0 if unknown. */
	double flops_per_byte;
	struct loop_notes loops; /* From replay too. */

	/* The instruction that stands for it: see function_site.h. */
	struct site site;
	uint64_t site_address;
	enum instruction_class class;
	enum width width;
	unsigned votes_to_move; /* The lead of the samples that would make a better site. */
	unsigned moves;
	bool needs_name; /* Its site has moved since the resolver named it. */
};

/* Starts as all zeros. */
struct function_times {
	struct code_time total; /* Of every sample. For its activities, see waiting.h. */
	/* Sums of the squares of the samples' weights in seconds, which differ during a burst. */
	double squares;
	double recent_squares;
	uint64_t last_ns;    /* When the latest sample was taken. */
	uint64_t unfaded_ns; /* How long it has run since recent time last faded. */
	bool has_hot_spot;   /* Much of the recent time is in one piece of unnamed code. */

	struct timed_file *files;
	size_t file_count;
	struct timed_function *functions;
	size_t function_count;
	struct spot *spots;
	size_t spot_count;
};

static inline bool function_holds(const struct timed_function *function, uint64_t address)
{
	return address >= function->start && address < function->end;
}

static inline uint64_t address_distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

bool file_is_called(const struct timed_file *file, const char *name);

/* The name under which a location's file is kept. Empty if the capture does not tell. */
const char *location_name(const struct code_location *location);

/* Whether it is an interpreter, or code that was made at run time. */
bool file_is_interpreted(const struct timed_file *file);

/* Takes every sample, also those in the kernel. traits are what survey() says of it. */
void function_times_add(struct function_times *times, const struct capture *capture,
			const struct observation *observation, unsigned traits,
			struct string_table *strings);

/* Each returns NULL if it is not known. */
struct timed_function *function_times_function_at(const struct function_times *times,
						  uint64_t address);
struct timed_file *function_times_file(const struct function_times *times, const char *name);

/* Where an address of one of the files is, in the form that a capture gives. */
struct code_location function_times_locate(const struct function_times *times, unsigned file,
					   uint64_t address);

struct code_time spot_time(const struct spot *spot);

/* A function with no name and no time yet, whose site is the spot. */
struct timed_function function_times_stretch_at(const struct function_times *times,
						const struct spot *spot,
						struct string_table *strings);

/* All the time of a file. */
struct code_time function_times_of_file(const struct function_times *times, unsigned file);

/* The time of a file that is in no known function. */
struct code_time function_times_unnamed(const struct function_times *times, unsigned file);

/* The share that some code has of the whole life or of the recent time, whichever is larger. */
double function_times_importance(const struct function_times *times, uint64_t ns, double recent_ns);

/* The largest share that the samples leave possible for code that was seen to take this long. */
double function_times_share_at_most(const struct function_times *times, double ns);

/* A function without a name shares the vote of its file. */
struct caller_vote *function_times_caller(const struct function_times *times,
					  const struct timed_function *function);

/* How many samples of equal weight the recent time is worth, for the error of a share of it. */
double function_times_recent_samples(const struct function_times *times);

void function_times_move_strings(struct function_times *times, const struct string_table *from,
				 struct string_table *to);

void function_times_done(struct function_times *times);

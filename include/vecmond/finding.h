/* A fault in one process, as the rules report it. Every string has been through text_copy().
 * A new field needs a row in record_fields.c, and nothing else. */
#pragma once

#include <vecmond/stack.h>

#define COMMAND_SIZE 48 /* 15 bytes, each of which may have become U+FFFD. */
#define WORKLOAD_SIZE 96
#define PATH_SIZE 256
#define SUSPECTS_MAX 3
#define UID_UNKNOWN UINT32_MAX

/* Whose process it is. */
struct owner {
	uint32_t pid;
	char command[COMMAND_SIZE];
	char workload[WORKLOAD_SIZE];
	string_id workload_id; /* The exact cgroup. Never a label. */
	string_id executable;
	uint32_t uid;
	string_id user;	  /* The name, or the number while that is unknown. */
	string_id job;	  /* The scheduler's id, or a pod's full name. */
	string_id script; /* What an interpreter runs: a file's base name or a module. */
};

/* Whether the record is another's than the client's, and has only its public fields left. */
static inline bool owner_is_concealed(const struct owner *owner)
{
	return owner->pid == 0;
}

/* A place in the code. */
struct site {
	uint64_t offset;  /* In the file. Anonymous code has 0: it would be an address. */
	string_id object; /* A path, else a base name, "[anon]" or "[unknown]". */
	string_id build_id;
	string_id symbol;
	string_id function; /* The symbol, demangled and shortened. */
	string_id file;
	uint32_t line;
	string_id instruction;
};

/* How a thread came to a site. */
struct call_stack {
	struct frame caller; /* The innermost frame in the user's own code, if one is known. */
	stack_id frames;
	bool complete;
	string_id note; /* Why frames are missing, or whose they are. */
};

/* Writes "function in /path/object+0x1a2b30", as far as that is known. */
void site_describe(const struct string_table *strings, const struct site *site,
		   enum path_style style, char *text, size_t size);

/* Counts are of the samples that the rule judged. Numbers that do not apply are 0. */
struct evidence {
	char rule[16];	 /* Which of the kind's rules holds, such as "saturated" or "onset". */
	char nature[16]; /* What its NaNs or infinities look like, by their bits and their use. */
	uint64_t samples;
	uint64_t eligible;
	uint64_t hits;
	double lane_share;
	double time_share;
	enum element element;
	double slowdown; /* Estimated, as a factor. */
	char before[96]; /* For fp-mode and fallback: what it was, and what it is. */
	char after[96];
};

struct finding {
	char id[17];
	enum finding_kind kind;
	enum severity severity;
	enum finding_state state;
	enum outcome outcome;
	uint64_t first_seen_ns; /* CLOCK_REALTIME. */
	uint64_t last_seen_ns;
	uint64_t resolved_ns; /* 0 until it is resolved. */
	char silence[48];     /* The section that mutes it. A muted finding is in no metric. */
	struct owner owner;
	uint32_t processes; /* How many of the program's showed the fault. The owner is one. */
	uint32_t tid;
	char thread[COMMAND_SIZE];
	struct site site;
	struct call_stack stack;
	/* For dirty-upper, code last seen using wide registers. For fp-mode, files that carry
	 * fast-math start-up code. */
	struct site suspects[SUSPECTS_MAX];
	uint32_t suspect_count;
	struct evidence evidence;
	char summary[512]; /* What is wrong, as a sentence that follows the command's name. */
	char advice[448];
};

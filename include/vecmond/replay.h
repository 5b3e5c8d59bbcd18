/* Counts what a thread did between samples of its registers, with no PMU.
 *
 * A try is three samples of one thread, some 40 to 150 µs apart. Replay interprets
 * the program from the first sample until its registers are those of the second, and from the
 * second to the third. What it passes on the way is what ran in that time. The two gaps must agree.
 * They should differ in length: equal gaps give the same wrong count for code that repeats itself
 * within a gap.
 *
 * It is pure: it makes no system call, executes none of the program, and sees the program's memory
 * only through the reader. Samples, memory and the addresses in a result are other people's
 * secrets, and stay in the collector. No try depends on an earlier one. A replayer is not
 * thread-safe. */
#pragma once

#include <vecmond/capture.h>
#include <vecmond/vocabulary.h>

#define REPLAY_SAMPLES 3
#define REPLAY_PAGE_BYTES 4096
#define REPLAY_RED_ZONE_BYTES 128 /* Below the stack pointer, where leaf functions keep values. */
#define REPLAY_STACK_BYTES 4096	  /* Enough stack for a sample, with the red zone. */
#define REPLAY_CLASSES (CLASS_FP_DIV + 1) /* Add, multiply, FMA and divide. */

/* A step is one interpreted instruction, and takes about 5 ns. Decoding an instruction and reading
 * a page are charged as the steps that would take as long. A loop that is jumped over costs a few
 * steps, however long it is. This many serve for code that has to be followed step by step. */
#define REPLAY_STEPS_DEFAULT 3000000

/* A thread in user mode, at one moment. */
struct replay_sample {
	/* How long it ran since the sample before, less the cost of taking that one. Not used of
	 * the first sample. */
	uint64_t ran_ns;
	uint64_t address;		   /* The instruction pointer. */
	uint64_t general[CAPTURE_GENERAL]; /* In DWARF's order, as in struct captured_stack. */
	uint64_t flags;
	uint64_t thread_pointer; /* The base of FS, or 0 if it is not known. */
	uint64_t stack_start;	 /* The address of stack[0]: best, SP less the red zone. */
	uint32_t stack_size;	 /* Any size will do, but loops that count on the stack need it. */
	const uint8_t *stack;
	/* NULL if they were missed. Code that branches on floats or uses masks often needs them. */
	const struct vector_registers *registers;
};

/* The process's memory, as it is now: so the sooner after the samples, the better. */
struct replay_memory {
	/* Copies the REPLAY_PAGE_BYTES at an address that is a multiple of that. Returns false if
	 * they cannot be read, or not without harm. */
	bool (*read_page)(void *context, uint64_t address, uint8_t *page);
	void *context;
};

struct replay_request {
	const struct replay_sample *samples; /* REPLAY_SAMPLES of them, oldest first. */
	struct replay_memory memory;
	uint64_t steps_max; /* The try is given up after this much work. */
	uint64_t vdso;	    /* Where the kernel's functions for the time are mapped, or 0. */
	bool stay_in_call;  /* Give up at once where the thread leaves the function. */
	bool describe_loop; /* Also fill in the result's loop, for up to 0.2 ms more. */
	bool never_jump;    /* Interpret every pass of every loop: for checking the jumps. */
};

struct replay_counts {
	/* By class and precision, one for each lane. An FMA counts once. Lanes that a mask switches
	 * off do not count, unless the mask comes from comparing data. Subtractions are
	 * CLASS_FP_ADD, and square roots CLASS_FP_DIV. */
	uint64_t lanes[REPLAY_CLASSES][ELEMENT_COUNT];
	uint64_t instructions;
	uint64_t bytes; /* Loaded and stored, at whichever level of memory. */
};

enum replay_outcome {
	REPLAY_COUNTED,
	REPLAY_UNSUPPORTED,    /* There is no interpreter for this architecture. */
	REPLAY_UNREADABLE,     /* Its code could not be read or decoded. */
	REPLAY_SYSTEM_CALL,    /* It entered the kernel for more than a moment. */
	REPLAY_LEFT_CALL,      /* It left the function, and the request was to stay. */
	REPLAY_UNKNOWN_BRANCH, /* Its way depended on a value that could not be worked out. */
	REPLAY_NO_MATCH,       /* It never came to the registers of the next sample. */
	REPLAY_AMBIGUOUS,      /* It came to them more than once, or nothing had changed. */
	REPLAY_DISAGREED,      /* The two gaps gave different rates. */
	REPLAY_TOO_COSTLY,     /* It reached steps_max, or filled a table. */
	REPLAY_OUTCOME_COUNT
};

/* The kinds of work in a pass of a loop. Each is measured in bytes, which stay the same whatever
 * the width of the vectors: adding two doubles is 8, and two vectors of four doubles 32. A stream
 * is a load or store whose address moves on evenly from pass to pass. */
enum pass_work {
	WORK_ADDED,
	WORK_MULTIPLIED, /* A fused multiply-add counts as both. */
	WORK_DIVIDED,	 /* With square roots, times the cycles for which each holds the divider. */
	WORK_OTHER,	 /* Comparisons, conversions, and sorting interleaved streams into lanes. */
	WORK_SUMMED,	 /* The additions that must follow each other in the longest sum. */
	WORK_LOADED,	 /* These two are of streams. */
	WORK_STORED,
	WORK_STREAMED, /* The data that the streams come to for the first time. */
	WORK_COUNT
};

/* The innermost loop in which most instructions ran, or which called the code in which they did.
 * Its counts are for both gaps, and leave out the functions that it calls. */
struct replay_loop {
	bool found;
	uint64_t address; /* Of its first instruction. */
	uint64_t passes;
	uint64_t entries; /* How often it was begun, at least 1. */
	struct replay_counts counts;
	uint32_t work[WORK_COUNT]; /* Of one pass. */
	uint32_t lane_bytes;	   /* The size of its smallest floats. */
	uint32_t lanes;		   /* Of its widest arithmetic. */
	uint64_t fresh_bytes;	   /* The pages that the try's loads and stores went over. */
	/* The same, if the program is followed beyond the last sample. Its data is at least this
	 * large. */
	uint64_t reach_bytes;
	/* The cycles, roughly, of the longest chain of float operations that a pass takes over from
	 * the pass before and hands to the next. 0 if passes are independent. */
	uint16_t chain_cycles;
	bool chain_is_sum;     /* That chain only adds things up, so it could be split. */
	bool branches_on_data; /* A branch inside it depends on floats or on what it loads. */
	bool checks_data;      /* It has such a branch that seldom or never goes the other way. */
	/* An integer that feeds it comes from the pass before, as with random numbers. */
	bool integers_recur;
	bool checks_root;    /* It tests the argument of a square root, in order to set errno. */
	bool loads_by_index; /* It loads from addresses that it has loaded or worked out. */
	bool stores_by_index;
	bool strided; /* Most of its streams skip over memory, as down a column of a matrix. */
	bool calls;   /* It calls a function in each pass. */
	bool callee_stores; /* Such a function changes memory other than its stack. */
};

struct replay_result {
	enum replay_outcome outcome;
	uint64_t steps; /* What the try cost, whatever its outcome. */
	uint32_t pages_read;
	/* It stood in a loop that does no arithmetic and only polls memory or the clock, or pauses.
	 * Such a loop has no count of passes, so this is set whatever the outcome. */
	bool waits;
	/* As far as replay got, the thread stayed in one call of one function. Also set whatever
	 * the outcome: a try that fails beyond the end of a call says nothing against the function.
	 */
	bool within_call;
	uint64_t stopped_at; /* For a failure, the instruction at which replay gave up. */

	/* The first gap was counted within a call, and the try failed beyond the end of that call.
	 * gaps[0] then holds a count that nothing has confirmed. */
	bool has_first_half;

	/* The rest needs REPLAY_COUNTED. */
	struct replay_counts gaps[REPLAY_SAMPLES - 1];
	struct replay_counts total; /* Of both gaps. */
	/* Also with has_first_half, for that gap. After other failures only if it calls a function,
	 * since following libm seldom reaches the next sample: it then has the passes followed. */
	struct replay_loop loop;
};

struct replayer;

/* A replayer takes under 1 MiB, most of which only long tries touch. Returns 0, -ENOMEM, or
 * -EOPNOTSUPP where there is no interpreter for this architecture. */
int replayer_new(struct replayer **ret);
void replayer_free(struct replayer *replayer); /* Accepts NULL. */
DEFINE_CLEANUP(struct replayer *, replayer_free)

/* Always fills in *ret. */
void replay(struct replayer *replayer, const struct replay_request *request,
	    struct replay_result *ret);

/* Such as "no-match". */
const char *replay_outcome_name(enum replay_outcome outcome);

/* Lanes of every class and precision, with FMAs twice. */
uint64_t replay_flops(const struct replay_counts *counts);
void replay_counts_add(struct replay_counts *sum, const struct replay_counts *counts,
		       uint64_t times);

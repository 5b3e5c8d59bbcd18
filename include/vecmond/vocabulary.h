/* The closed sets of words that every stage shares, with the names that users see for them. */
#pragma once

#include <vecmond/base.h>

/* What an instruction does. The classes before CLASS_NON_VECTOR use the vector unit. */
enum instruction_class {
	CLASS_FP_ADD,
	CLASS_FP_MUL,
	CLASS_FP_FMA,
	CLASS_FP_DIV,
	CLASS_FP_OTHER,
	CLASS_VECTOR_INT,
	CLASS_CRYPTO,
	CLASS_MATRIX,
	CLASS_VECTOR_MOVE,
	CLASS_NON_VECTOR,
	CLASS_KERNEL,
	CLASS_UNOBSERVED,
	CLASS_COUNT
};

#define FLOP_CLASSES (CLASS_FP_DIV + 1) /* The first four are those that count as FLOPs. */

enum width {
	WIDTH_NONE,
	WIDTH_SCALAR,
	WIDTH_64,
	WIDTH_128,
	WIDTH_256,
	WIDTH_512,
	WIDTH_1024,
	WIDTH_2048,
	WIDTH_COUNT
};

/* The type of a floating-point lane. */
enum element {
	ELEMENT_NONE,
	ELEMENT_F16,
	ELEMENT_BF16,
	ELEMENT_F32,
	ELEMENT_F64,
	ELEMENT_F80,
	ELEMENT_COUNT
};

enum finding_kind {
	KIND_NAN,
	KIND_INF,
	KIND_DENORMAL,
	KIND_DIRTY_UPPER,
	KIND_FP_MODE,
	KIND_FALLBACK,
	KIND_AVX512,
	KIND_COUNT
};

enum severity { SEVERITY_INFO, SEVERITY_WARNING, SEVERITY_CRITICAL, SEVERITY_COUNT };
enum finding_state { STATE_ACTIVE, STATE_SILENCED, STATE_RESOLVED, STATE_COUNT };

/* Why a finding is no longer active. */
enum outcome { OUTCOME_NONE, OUTCOME_RECOVERED, OUTCOME_ENDED, OUTCOME_UNOBSERVED, OUTCOME_COUNT };

enum language { LANGUAGE_NATIVE, LANGUAGE_PYTHON, LANGUAGE_JIT, LANGUAGE_COUNT };
enum verdict { VERDICT_UNKNOWN, VERDICT_HEALTHY, VERDICT_SICK, VERDICT_COUNT };

/* Why the host has its verdict. */
enum host_reason {
	HOST_MEASURING,
	HOST_FAULTS,
	HOST_FAULTS_NOT_LISTED,
	HOST_NOT_SAMPLING,
	HOST_FAULTS_SILENCED,
	HOST_IDLE,
	HOST_CPUS_LEFT_OUT,
	HOST_UNOBSERVED,
	HOST_FEW_SAMPLES,
	HOST_NO_FAULTS,
	HOST_REASON_COUNT
};

/* Why code could be faster. */
enum reason {
	REASON_SLOW_LIBRARY,
	REASON_SCALAR,
	REASON_NARROW,
	REASON_SCALAR_LIBM,
	REASON_X87,
	REASON_UNOPTIMISED,
	REASON_SPIN,
	REASON_IMBALANCE,
	REASON_OVERSUBSCRIBED,
	REASON_IDLE_CORES,
	REASON_COUNT
};

/* What limits the speed of a loop. Branches stand for indexed stores too. */
enum bound {
	BOUND_UNKNOWN,
	BOUND_MEMORY,
	BOUND_DEPENDENCY,
	BOUND_BRANCHES,
	BOUND_THROUGHPUT,
	BOUND_COUNT
};

enum source {
	SOURCE_COUNTERS,
	SOURCE_PRECISE_CYCLES,
	SOURCE_INSTRUCTIONS,
	SOURCE_REGISTERS,
	SOURCE_ESTIMATES,
	SOURCE_COUNT
};

/* Why a user-mode sample has no registers. */
enum miss {
	MISS_RAN_ON,  /* The task ran again before its registers were copied. */
	MISS_EXITED,  /* The task ended, or replaced its program. */
	MISS_NO_CODE, /* The code at the instruction pointer could not be read. */
	MISS_OVERRUN, /* A buffer was full, or the kernel throttled the event. */
	MISS_ERROR,
	MISS_COUNT
};

/* How finely per-CPU series are exported. */
enum detail { DETAIL_CPU, DETAIL_CORE, DETAIL_SOCKET, DETAIL_HOST, DETAIL_COUNT };

/* The tables whose size is limited. */
enum limit {
	LIMIT_PROCESSES,
	LIMIT_LABEL_SETS,
	LIMIT_FINDINGS,
	LIMIT_JOBS,
	LIMIT_JOB_SERIES,
	LIMIT_PROFILE,
	LIMIT_COUNT
};

extern const char *const class_names[CLASS_COUNT];
extern const char *const width_names[WIDTH_COUNT];
extern const char *const element_names[ELEMENT_COUNT];
extern const char *const kind_names[KIND_COUNT];
extern const char *const severity_names[SEVERITY_COUNT];
extern const char *const state_names[STATE_COUNT];
extern const char *const outcome_names[OUTCOME_COUNT];
extern const char *const language_names[LANGUAGE_COUNT];
extern const char *const verdict_names[VERDICT_COUNT];
extern const char *const host_reason_names[HOST_REASON_COUNT];
extern const char *const reason_names[REASON_COUNT];
extern const char *const bound_names[BOUND_COUNT];
extern const char *const source_names[SOURCE_COUNT];
extern const char *const miss_names[MISS_COUNT];
extern const char *const detail_names[DETAIL_COUNT];
extern const char *const limit_names[LIMIT_COUNT];

static inline bool class_is_vector(enum instruction_class class)
{
	return class < CLASS_NON_VECTOR;
}

static inline bool reason_is_waiting(enum reason reason)
{
	return reason == REASON_SPIN || reason == REASON_IMBALANCE ||
	       reason == REASON_OVERSUBSCRIBED;
}

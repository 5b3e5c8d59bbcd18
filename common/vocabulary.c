#include <vecmond/vocabulary.h>

const char *const class_names[CLASS_COUNT] = {
	[CLASS_FP_ADD] = "fp_add",	     [CLASS_FP_MUL] = "fp_mul",
	[CLASS_FP_FMA] = "fp_fma",	     [CLASS_FP_DIV] = "fp_div",
	[CLASS_FP_OTHER] = "fp_other",	     [CLASS_VECTOR_INT] = "vector_int",
	[CLASS_CRYPTO] = "crypto",	     [CLASS_MATRIX] = "matrix",
	[CLASS_VECTOR_MOVE] = "vector_move", [CLASS_NON_VECTOR] = "non_vector",
	[CLASS_KERNEL] = "kernel",	     [CLASS_UNOBSERVED] = "unobserved",
};

const char *const width_names[WIDTH_COUNT] = {
	[WIDTH_NONE] = "none", [WIDTH_SCALAR] = "scalar", [WIDTH_64] = "64",
	[WIDTH_128] = "128",   [WIDTH_256] = "256",	  [WIDTH_512] = "512",
	[WIDTH_1024] = "1024", [WIDTH_2048] = "2048",
};

const char *const element_names[ELEMENT_COUNT] = {
	[ELEMENT_NONE] = "none", [ELEMENT_F16] = "f16", [ELEMENT_BF16] = "bf16",
	[ELEMENT_F32] = "f32",	 [ELEMENT_F64] = "f64", [ELEMENT_F80] = "f80",
};

const char *const kind_names[KIND_COUNT] = {
	[KIND_NAN] = "nan",	      [KIND_INF] = "inf",
	[KIND_DENORMAL] = "denormal", [KIND_DIRTY_UPPER] = "dirty-upper",
	[KIND_FP_MODE] = "fp-mode",   [KIND_FALLBACK] = "fallback",
	[KIND_AVX512] = "avx512",
};

const char *const severity_names[SEVERITY_COUNT] = {
	[SEVERITY_INFO] = "info",
	[SEVERITY_WARNING] = "warning",
	[SEVERITY_CRITICAL] = "critical",
};

const char *const state_names[STATE_COUNT] = {
	[STATE_ACTIVE] = "active",
	[STATE_SILENCED] = "silenced",
	[STATE_RESOLVED] = "resolved",
};

const char *const outcome_names[OUTCOME_COUNT] = {
	[OUTCOME_NONE] = "none",
	[OUTCOME_RECOVERED] = "recovered",
	[OUTCOME_ENDED] = "ended",
	[OUTCOME_UNOBSERVED] = "unobserved",
};

const char *const language_names[LANGUAGE_COUNT] = {
	[LANGUAGE_NATIVE] = "native",
	[LANGUAGE_PYTHON] = "python",
	[LANGUAGE_JIT] = "jit",
};

const char *const verdict_names[VERDICT_COUNT] = {
	[VERDICT_UNKNOWN] = "unknown",
	[VERDICT_HEALTHY] = "healthy",
	[VERDICT_SICK] = "sick",
};

const char *const host_reason_names[HOST_REASON_COUNT] = {
	[HOST_MEASURING] = "measuring",
	[HOST_FAULTS] = "faults",
	[HOST_FAULTS_NOT_LISTED] = "faults-not-listed",
	[HOST_NOT_SAMPLING] = "not-sampling",
	[HOST_FAULTS_SILENCED] = "faults-silenced",
	[HOST_IDLE] = "idle",
	[HOST_CPUS_LEFT_OUT] = "cpus-left-out",
	[HOST_UNOBSERVED] = "unobserved",
	[HOST_FEW_SAMPLES] = "few-samples",
	[HOST_NO_FAULTS] = "no-faults",
};

const char *const reason_names[REASON_COUNT] = {
	[REASON_SLOW_LIBRARY] = "slow-library",
	[REASON_SCALAR] = "scalar",
	[REASON_NARROW] = "narrow",
	[REASON_SCALAR_LIBM] = "scalar-libm",
	[REASON_X87] = "x87",
	[REASON_UNOPTIMISED] = "unoptimised",
	[REASON_SPIN] = "spin",
	[REASON_IMBALANCE] = "imbalance",
	[REASON_OVERSUBSCRIBED] = "oversubscribed",
	[REASON_IDLE_CORES] = "idle-cores",
};

const char *const bound_names[BOUND_COUNT] = {
	[BOUND_UNKNOWN] = "unknown",	   [BOUND_MEMORY] = "memory",
	[BOUND_DEPENDENCY] = "dependency", [BOUND_BRANCHES] = "branches",
	[BOUND_THROUGHPUT] = "throughput",
};

const char *const source_names[SOURCE_COUNT] = {
	[SOURCE_COUNTERS] = "counters",		[SOURCE_PRECISE_CYCLES] = "precise_cycles",
	[SOURCE_INSTRUCTIONS] = "instructions", [SOURCE_REGISTERS] = "registers",
	[SOURCE_ESTIMATES] = "estimates",
};

const char *const miss_names[MISS_COUNT] = {
	[MISS_RAN_ON] = "ran_on",   [MISS_EXITED] = "exited", [MISS_NO_CODE] = "no_code",
	[MISS_OVERRUN] = "overrun", [MISS_ERROR] = "error",
};

const char *const detail_names[DETAIL_COUNT] = {
	[DETAIL_CPU] = "cpu",
	[DETAIL_CORE] = "core",
	[DETAIL_SOCKET] = "socket",
	[DETAIL_HOST] = "host",
};

const char *const limit_names[LIMIT_COUNT] = {
	[LIMIT_PROCESSES] = "processes",   [LIMIT_LABEL_SETS] = "label_sets",
	[LIMIT_FINDINGS] = "findings",	   [LIMIT_JOBS] = "jobs",
	[LIMIT_JOB_SERIES] = "job_series", [LIMIT_PROFILE] = "profile",
};

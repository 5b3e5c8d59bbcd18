#include "collectors/registers/bpf/bpf_backend.h"
#include "collectors/registers/perf/perf_backend.h"
#include "collectors/registers/ptrace/ptrace_backend.h"

const struct backend_set native_backends = {
	.bpf = &bpf_backend,
	.perf = &perf_backend,
	.ptrace = &ptrace_backend,
	.clock = &clock_backend,
};

/* The seam between the sampler and one way to take captures.
 *
 * A back end ticks on the CPUs that it is given, at the periods that it is given, and turns ticks
 * into captures. The sampler decides everything else. All calls come from the sampler's thread. */
#pragma once

#include "collectors/registers/stack_wishes.h"
#include "collectors/registers/task/scope.h"

#include <vecmond/sampler.h>

/* All of it outlives the back end. */
struct backend_setup {
	const struct register_backend *backend; /* The one that is being opened. */
	const struct host *host;
	const struct scope *scope;
	unsigned rate_hz; /* Outside bursts, for sizing buffers. */
	int wake_fd;	  /* For backend_wake_on(). */
	/* To be called from within drain(). The sooner the better, since replay reads the process's
	 * memory as it is by then: so gap samples should wake the sampler. */
	gap_handler *on_gap;
	void *gap_context;
};

/* What became of one CPU's ticks that gave no capture. */
struct tick_losses {
	uint64_t unobserved_ns;
	uint64_t overruns;
};

/* miss says why a user-mode capture has no registers. MISS_COUNT stands for no miss. */
typedef void capture_sink(void *context, const struct capture *capture, enum miss miss);

struct register_backend {
	const char *name;
	void *context;		/* For open(), in a back end that is part of a larger object. */
	bool instructions_only; /* Its captures never have registers. */
	/* It reports no unobserved time, which is then the busy time that its captures leave. */
	bool sees_only_captures;
	uint64_t capture_cost_ns; /* What a capture adds to a tick, with cold caches. */

	/* -EBADMSG means that the kernel does not keep its word. The next back end then takes over,
	 * even if the settings named this one. */
	int (*open)(const struct backend_setup *setup, struct problem *problem, void **ret);

	/* On success it may still fill in problem, with something that works less well. Without
	 * these two, a CPU is added with set_period(), and removed with a period of 0. */
	int (*add_cpu)(void *state, unsigned cpu, uint64_t period_ns, struct problem *problem);
	void (*remove_cpu)(void *state, unsigned cpu);

	/* May be called from within the sink. */
	int (*set_period)(void *state, unsigned cpu, uint64_t period_ns);

	/* Until the next call only these tasks, as task/aim.h names them, are captured at every
	 * tick, and all others together once in others_ns. Both may be NULL, and called from within
	 * the sink. The second returns the CPU that a capture's task ran on last, or -ESRCH. */
	void (*aim)(void *state, unsigned cpu, const uint64_t aims[], size_t count,
		    uint64_t others_ns);
	int (*locate)(void *state, uint64_t task_handle, uint32_t tid);

	/* Copies what it needs. May be NULL. */
	void (*want_stacks)(void *state, const struct stack_wishes *wishes);

	/* Asks for one struct gap_samples of a thread, at about the time of its next capture. The
	 * wish may be dropped. May be NULL, and may be called from within the sink. */
	void (*want_gap)(void *state, const struct task_identity *task);
	/* Says why not, if want_gap() cannot work on this host. May be NULL, for always. */
	bool (*takes_gaps)(const void *state, struct problem *problem);

	/* After an error the back end is closed, and the next one takes over. */
	int (*drain)(void *state, uint64_t now_ns, capture_sink *sink, void *context,
		     struct problem *problem);

	/* Once per interval: reports the losses since the last call. Returns false if the CPU has
	 * stopped ticking, as it does for good after a moment offline; it is then added anew. */
	bool (*check_cpu)(void *state, unsigned cpu, struct tick_losses *ret);

	bool (*responsive)(const void *state); /* May be NULL. */

	void (*close)(void *state); /* Every CPU has been removed by then. */
};

/* Makes sampler_fd() readable each time that fd wakes its pollers, until fd is closed. */
int backend_wake_on(const struct backend_setup *setup, int fd);

/* The real back ends of this architecture, which are NULL where it has none. */
struct backend_set {
	const struct register_backend *bpf;
	const struct register_backend *perf;
	const struct register_backend *ptrace;
	const struct register_backend *clock; /* The last resort: instructions only. */
};

extern const struct backend_set native_backends;

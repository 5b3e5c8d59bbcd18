/* For every architecture but x86-64. On arm64 trapping is optional, and server cores lack it.
 * No tracer ever exists, so only the first function is ever called. */
#include <vecmond/tracer.h>

#include <errno.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

int tracer_new(const struct tracer_listener *listener, struct problem *problem, struct tracer **ret)
{
	return problem_set(problem, -EOPNOTSUPP, TRACER_REFUSAL);
}

int tracer_attach(struct tracer *tracer, pid_t pid, struct problem *problem)
{
	return -EOPNOTSUPP;
}

const struct register_backend *tracer_backend(struct tracer *tracer)
{
	return NULL;
}

int tracer_fd(const struct tracer *tracer)
{
	return -1;
}

void tracer_tick(struct tracer *tracer)
{
}

int tracer_take(struct tracer *tracer, const siginfo_t *news)
{
	return 0;
}

const struct capture *tracer_capture_starter(struct tracer *tracer)
{
	return NULL;
}

unsigned tracer_mark_of(uint32_t payload)
{
	return 0;
}

void tracer_let_go(struct tracer *tracer)
{
}

size_t tracer_task_count(const struct tracer *tracer)
{
	return 0;
}

void tracer_free(struct tracer *tracer)
{
}

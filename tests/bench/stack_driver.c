/* stack_driver PID SETTING: samples a process until it is ended, and prints a line for each stack:
 * its time, whether it is complete, and whether its caller is guessed, its line and its file. */
#include "daemon/os/child.h"
#include "daemon/stacks/stacks.h"
#include "daemon/symbolizer/symbolizer.h"

#include <vecmond/host.h>
#include <vecmond/inspect.h>
#include <vecmond/sampler.h>
#include <vecmond/settings.h>

#include <inttypes.h>
#include <string.h>

static struct sampler *sampler;
static struct resolver *resolver;
static struct stacks *stacks;

/* A pool's worker that spins between two calls works for no line. */
static bool has_true_caller(const struct capture *capture)
{
	struct observation seen;

	inspect(capture, &seen);
	return !capture->in_kernel && (capture->task.tid == capture->task.pid || seen.lanes > 0);
}

/* The ticket is the capture's time, or 0 for one that is not to be printed. */
static void print(void *context, const struct answer *answer)
{
	const struct named_stack *stack = answer->stack;
	const struct named_frame caller =
		stack && stack->caller != NO_CALLER ? stack->frames[stack->caller] : BLANK_FRAME;

	(void)context;
	if (answer->question.ticket)
		printf("%" PRIu64 " %d %d %u %s\n", answer->question.ticket,
		       stack && stack->complete, caller.guessed, caller.line, caller.file);
}

static int ask(void *context, const struct question *question, answer_handler *handler,
	       void *handler_context)
{
	(void)context;
	return resolver_ask(resolver, question, handler, handler_context);
}

static void take(void *context, const struct capture *capture)
{
	/* The rest are not printed, but can be of the thread that has called a pool. */
	const struct question question = { QUESTION_STACK,
					   has_true_caller(capture) ? capture->time_ns : 0,
					   capture->task, .capture = capture };

	stacks_watch_process(stacks, &capture->task, capture->time_ns + NS_PER_S);
	if (capture->stack)
		ask(context, &question, print, NULL);
}

/* As for a finding, so that a waiting thread's stack comes too. */
static void watch(void *context, bool everyone, const struct stack_watch listed[], size_t count)
{
	(void)context, (void)everyone;
	sampler_watch_stacks(sampler, listed, MIN(count, STACK_WATCHES_MAX));
}

int main(int argc, char *argv[])
{
	if (argc == 2 && strcmp(argv[1], ROLE_SYMBOLIZER) == 0)
		return symbolizer_main();
	if (argc != 3)
		return EXIT_FAILURE;

	const char *const overrides[] = { argv[2], "sampler.rate=199" };
	const struct settings_origin origin = { "/dev/null", overrides, ARRAY_LEN(overrides) };
	struct sampler_options options = { .target = (pid_t)strtol(argv[1], NULL, 10),
					   .handler = take };
	struct settings *settings;
	struct problem problem;
	struct host *host;

	if (settings_load(&origin, &problem, &settings) < 0 || host_new("", &host) < 0)
		return EXIT_FAILURE;
	options.host = host;
	if (sampler_new(&options, &sampler) < 0 || resolver_new(&resolver) < 0 ||
	    stacks_new(&(struct stacks_options){ .ask = ask, .profile = watch }, &stacks) < 0)
		return EXIT_FAILURE;
	sampler_configure(sampler, &settings->sampler);
	for (; fflush(stdout) == 0; usleep(20000)) {
		sampler_drain(sampler, clock_ns(CLOCK_MONOTONIC));
		resolver_advance(resolver);
		stacks_advance(stacks, clock_ns(CLOCK_MONOTONIC));
	}
	return EXIT_SUCCESS;
}

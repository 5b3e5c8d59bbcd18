#include "collectors/counters/self_test.h"

#include <vecmond/counter_check.h>
#include <vecmond/text.h>

#include <math.h>
#include <string.h>

#define ROUNDS 2000000
#define TOLERANCE 0.02

static void judge(const struct loop_count *run, struct counter_check *check)
{
	static const char *const verbs[] = {
		[EXERCISE_ADD] = "add",	      [EXERCISE_MULTIPLY] = "multiply",
		[EXERCISE_DIVIDE] = "divide", [EXERCISE_FMA] = "fma",
		[EXERCISE_INTEGER] = "add",
	};
	const struct known_loop *loop = run->loop;

	TEXT_FORMAT(check->loop, "%s %s %s", loop->precision, loop->width, verbs[loop->exercise]);
	check->counted = true;
	check->count = run->counted;
	check->at_least = strcmp(check->event.unit, "flops") != 0;
	check->expected =
		check->at_least ? loop_least_plausible(run) : (double)run->rounds * loop->flops;
	check->passed = check->at_least ? check->count >= check->expected
					: fabs(check->count / check->expected - 1) <= TOLERANCE;
}

int counter_checks_run(const struct event_plan *plan, const struct host *host,
		       const struct perf_ops *ops, struct counter_check **ret)
{
	struct counter_check *checks = calloc(plan->event_count, sizeof(*checks));
	int count = 0;

	if (!checks)
		return -ENOMEM;
	for (size_t i = 0; i < plan->event_count && !plan->pmus[0].absent; i++) {
		struct loop_count run;

		int r = self_test_count(plan, host, ops, &plan->events[i], ROUNDS, &run);
		if (r == ERROR_NO_LOOP)
			continue;

		struct counter_check *check = &checks[count++];
		check->event = plan->events[i].record;
		if (r < 0)
			plan_explain(host, r, NULL, &check->problem);
		else
			judge(&run, check);
	}
	*ret = checks;
	return count;
}

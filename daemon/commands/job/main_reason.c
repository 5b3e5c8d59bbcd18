/* A host names only its own largest loss, and a loss that is second on every host can be the job's
 * largest. So the totals say which loss that is, and the hosts only give it its name. */
#include "daemon/commands/job/main_reason.h"

#include <vecmond/opportunity.h>
#include <vecmond/text.h>

enum loss { LOSS_IDLE, LOSS_WAITING, LOSS_FAULT, LOSS_CODE, LOSS_COUNT };

/* In seconds. */
struct losses {
	double by_loss[LOSS_COUNT];
	double by_kind[KIND_COUNT];
	double by_waiting_reason[REASON_COUNT];
	double by_code_reason[REASON_COUNT];
};

/* The second threads of cores are no loss when they idle. */
static double lost_to_idling(const struct host_run *run)
{
	const struct run_status *status = &run->status;
	double given = run_cpu_seconds(run) + run->totals[TOTAL_IDLE];

	if (status->cores > 0 && status->physical_cores > 0)
		given *= status->physical_cores / status->cores;
	return MAX(given - run_cpu_seconds(run), 0);
}

static void add_run(struct losses *losses, const struct host_run *run, const char *reason_name)
{
	double idle = lost_to_idling(run), sick = run->totals[TOTAL_SICK];
	double waiting = run->totals[ACTIVITY_WAITING];
	double code = MAX(run->totals[TOTAL_LOST] - idle - waiting - sick, 0);
	int reason = TEXT_LOOKUP(reason_names, reason_name);

	losses->by_loss[LOSS_IDLE] += idle;
	losses->by_loss[LOSS_WAITING] += waiting;
	if (run->status.has_finding) {
		losses->by_loss[LOSS_FAULT] += sick;
		losses->by_kind[run->status.kind] += sick;
	}
	if (reason < 0 || reason == REASON_IDLE_CORES)
		return;
	if (reason_is_waiting((enum reason)reason)) {
		losses->by_waiting_reason[reason] += waiting;
	} else {
		losses->by_loss[LOSS_CODE] += code;
		losses->by_code_reason[reason] += code;
	}
}

static size_t index_of_largest(const double values[], size_t count)
{
	size_t largest = 0;

	for (size_t i = 1; i < count; i++)
		if (values[i] > values[largest])
			largest = i;
	return largest;
}

static const char *name_largest(const struct losses *losses)
{
	size_t waiting = index_of_largest(losses->by_waiting_reason, REASON_COUNT);

	switch (index_of_largest(losses->by_loss, LOSS_COUNT)) {
	case LOSS_WAITING:
		return losses->by_waiting_reason[waiting] > 0 ? reason_names[waiting]
							      : activity_names[ACTIVITY_WAITING];
	case LOSS_FAULT:
		return kind_names[index_of_largest(losses->by_kind, KIND_COUNT)];
	case LOSS_CODE:
		return reason_names[index_of_largest(losses->by_code_reason, REASON_COUNT)];
	default:
		return reason_names[REASON_IDLE_CORES];
	}
}

const char *main_reason_of(const struct host_run runs[], size_t count,
			   const struct string_table *strings)
{
	struct losses losses = { 0 };
	bool is_notable = false;

	if (count == 1)
		return string_get(strings, runs->status.reason);
	for (const struct host_run *run = runs; run < runs + count; run++) {
		add_run(&losses, run, string_get(strings, run->status.reason));
		is_notable |= run->status.reason != 0;
	}
	return is_notable ? name_largest(&losses) : "";
}

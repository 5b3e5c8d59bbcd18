#include "daemon/commands/stat/account.h"

#include <vecmond/text.h>

#include <errno.h>
#include <math.h>
#include <string.h>

#define ONLY(operation) (1U << (operation))

/* The events that replay can estimate, and the operations that each is the sum of. */
static const struct estimable {
	const char *event;
	unsigned operations;
	const char *unit;
} estimables[] = {
	{ "flops", ONLY(OPERATION_FLOPS), "flops" },
	{ "vec-adds", ONLY(OPERATION_ADDS), "flops" },
	{ "vec-muls", ONLY(OPERATION_MULS), "flops" },
	{ "vec-divs", ONLY(OPERATION_DIVS), "flops" },
	{ "vec-fmas", ONLY(OPERATION_FMAS), "events" },
	{ "vec-ops",
	  ONLY(OPERATION_ADDS) | ONLY(OPERATION_MULS) | ONLY(OPERATION_DIVS) | ONLY(OPERATION_FMAS),
	  "events" },
	{ "instructions", ONLY(OPERATION_INSTRUCTIONS), "instructions" },
};

bool backend_stops_threads(const char *name)
{
	return strcmp(name, "ptrace") == 0 || strcmp(name, "tracer") == 0;
}

/* Adds up the events of one name, as "flops" has one for each precision and width. NaN unless there
 * are some, and all were counted. */
static double counted_total(const struct task_count counts[], size_t count, const char *name)
{
	double total = 0;
	bool found = false;

	for (size_t i = 0; i < count; i++)
		if (strcmp(counts[i].event.name, name) == 0) {
			total += counts[i].counted ? counts[i].value : NAN;
			found = true;
		}
	return found ? total : NAN;
}

static void add_processes(const struct snapshot *snapshot, struct account *account)
{
	uint64_t sum_ns = 0;

	for (size_t i = 0; i < snapshot->workload_count; i++)
		mix_add(&account->mix, &snapshot->workloads[i].mix);
	for (size_t i = 0; i < snapshot->process_count; i++) {
		const struct process_record *process = &snapshot->processes[i];
		uint64_t ns = activity_time_total(&process->activity);

		activity_time_add(&account->activity, &process->activity);
		hot_functions_add(&account->functions, sum_ns, &process->functions, ns);
		operations_add(&account->operations, &process->operations, 1);
		sum_ns += ns;
	}
}

double account_scale(double cpu_time, double sampled_time, bool stops_threads)
{
	if (!(sampled_time > 0) || isnan(cpu_time))
		return 1;
	return stops_threads ? fmin(cpu_time / sampled_time, 1) : cpu_time / sampled_time;
}

static void fit_to_cpu_time(const struct snapshot *snapshot, struct account *account)
{
	const char *backend = snapshot->status.sources[SOURCE_INSTRUCTIONS].backend;
	struct activity_time *activity = &account->activity;
	struct operations sampled = account->operations;
	bool stops_threads = backend_stops_threads(backend);

	account->scale = account_scale((double)account->cpu_ns, (double)mix_total(&account->mix),
				       stops_threads);
	for (enum activity each = 0; each < ACTIVITY_COUNT; each++)
		activity->ns[each] = (uint64_t)(account->scale * (double)activity->ns[each]);

	uint64_t seen_ns = MIN(activity_time_total(activity), account->cpu_ns);

	activity->ns[ACTIVITY_UNOBSERVED] += account->cpu_ns - seen_ns;
	for (size_t i = 0; i < account->functions.count; i++)
		account->functions.items[i].time_share *=
			(double)seen_ns / (double)MAX(account->cpu_ns, 1);
	account->operations = (struct operations){ 0 };
	/* Operations have a time of their own, which is often nearer to the truth already. */
	operations_add(
		&account->operations, &sampled,
		account_scale(ns_to_seconds(account->cpu_ns), sampled.cpu_seconds, stops_threads));
}

/* Keeps from the estimate only how long a FLOP takes at peak, which depends on the precision. */
static void take_counted_operations(const struct task_count counts[], size_t count,
				    struct account *account)
{
	const struct operations *estimate = &account->operations;
	double flops = counted_total(counts, count, "flops");
	double seconds = ns_to_seconds(account->cpu_ns);
	struct operations counted = {
		.peak_seconds = flops * estimate->peak_seconds / estimate->counts[OPERATION_FLOPS],
		.cpu_seconds = seconds,
		.float_seconds = seconds,
		.covered_seconds = seconds,
		.user_seconds = seconds,
		.replayed_seconds = seconds,
	};

	if (isnan(flops))
		return;
	for (enum operation operation = 0; operation < OPERATION_COUNT; operation++)
		counted.counts[operation] = NAN;
	counted.counts[OPERATION_FLOPS] = flops;
	counted.counts[OPERATION_INSTRUCTIONS] = counted_total(counts, count, "instructions");
	account->operations = counted;
}

static const struct estimable *find_estimable(const char *event)
{
	for (size_t i = 0; i < ARRAY_LEN(estimables); i++)
		if (strcmp(estimables[i].event, event) == 0)
			return &estimables[i];
	return NULL;
}

static struct run_event estimate_event(const struct estimable *estimable,
				       const struct operations *operations)
{
	struct run_event event = { .estimated = true };
	struct task_count *count = &event.count;
	double margin = 0;

	TEXT_COPY(count->event.name, estimable->event);
	TEXT_COPY(count->event.unit, estimable->unit);
	for (enum operation operation = 0; operation < OPERATION_COUNT; operation++)
		if (estimable->operations & ONLY(operation)) {
			count->value += operations_count(operations, operation);
			count->coverage = operations_coverage(operations, operation);
			margin += operations->margins[operation];
		}
	event.error = count->value == 0 ? 0 : margin / count->value;
	if (isnan(count->value))
		TEXT_COPY(count->reason, estimable->operations == ONLY(OPERATION_INSTRUCTIONS)
						 ? "most of its code could not be replayed"
						 : operations_reason(operations));
	return event;
}

static bool has_estimate_of(const struct account *account, const char *name)
{
	for (size_t i = 0; i < account->event_count; i++)
		if (account->events[i].estimated &&
		    strcmp(account->events[i].count.event.name, name) == 0)
			return true;
	return false;
}

static bool any_is_counted(const struct task_count counts[], size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (counts[i].counted && strcmp(counts[i].event.name, name) == 0)
			return true;
	return false;
}

/* One estimate of "flops" takes the place of all its precisions and widths. */
static void list_events(const struct task_count counts[], size_t count, struct account *account)
{
	for (size_t i = 0; i < count; i++) {
		const struct task_count *each = &counts[i];
		const struct estimable *estimable = find_estimable(each->event.name);

		if (!estimable || !(account->operations.estimated_seconds > 0) ||
		    any_is_counted(counts, count, each->event.name))
			account->events[account->event_count++] =
				(struct run_event){ .count = *each };
		else if (!has_estimate_of(account, each->event.name))
			account->events[account->event_count++] =
				estimate_event(estimable, &account->operations);
	}
}

int account_make(const struct snapshot *snapshot, uint64_t cpu_ns, const struct task_count counts[],
		 size_t count_count, struct account *ret)
{
	double clocked_ns = counted_total(counts, count_count, "cpu-clock");
	struct account account = { .events = calloc(count_count + 1, sizeof(*account.events)) };

	if (!account.events)
		return -ENOMEM;
	add_processes(snapshot, &account);
	account.cpu_ns = cpu_ns		  ? cpu_ns
			 : clocked_ns > 0 ? (uint64_t)clocked_ns
					  : mix_total(&account.mix);
	fit_to_cpu_time(snapshot, &account);
	list_events(counts, count_count, &account);
	take_counted_operations(counts, count_count, &account);
	*ret = account;
	return 0;
}

void account_done(struct account *account)
{
	free(account->events);
}

/* Decides which counters each CPU should have, and reads them all. */
#include "collectors/counters/count_records.h"
#include "collectors/counters/self_test.h"

#include <poll.h>
#include <string.h>

#define RETEST_AFTER_NS (300 * NS_PER_S)
#define TRIAL_TURN_MS 5
#define NEVER UINT64_MAX

struct counters {
	const struct host *host;
	const struct perf_ops *ops;
	struct event_plan *plan;
	struct event_plan *next_plan; /* Adopted, but there has not been the memory to start it. */
	struct counted_cpus cpus;
	struct count_records records;
	struct cpu_list online;	       /* As it was when the CPUs were last assigned. */
	struct cpu_list first_threads; /* Of each core, the first CPU that counts. */
	bool assigned;
	struct rota rotas[HOST_PMUS_MAX]; /* As the plan's core PMUs. */
	uint64_t read_ns;		  /* When the last read was, or 0. */
	uint64_t retest_ns;
};

int counters_new(const struct host *host, const struct perf_ops *ops, struct counters **ret)
{
	struct counters *counters = calloc(1, sizeof(*counters));

	if (!counters)
		return -ENOMEM;
	counters->host = host;
	counters->ops = ops;
	*ret = counters;
	return 0;
}

static struct cpu_list find_first_threads(const struct host *host, const struct cpu_list *cpus)
{
	struct cpu_list first = { 0 };

	CPU_LIST_FOREACH(cpu, cpus) {
		struct cpu_place place = host_place(host, cpu);
		bool seen = false;

		CPU_LIST_FOREACH(other, &first) {
			struct cpu_place other_place = host_place(host, other);

			seen |= place.socket == other_place.socket &&
				place.core == other_place.core;
		}
		if (!seen)
			cpu_list_add(&first, cpu);
	}
	return first;
}

static void start_rotas(struct counters *counters, uint64_t now_ns)
{
	for (size_t i = 0; i < counters->plan->core_pmu_count; i++) {
		counters->rotas[i] = (struct rota){ 0 };
		memcpy(counters->rotas[i].seed, &now_ns, sizeof(counters->rotas[i].seed));
		rota_advance(&counters->rotas[i], &counters->plan->pmus[i], now_ns);
	}
}

static void end_turn(struct counters *counters, unsigned pmu, uint64_t now_ns)
{
	struct rota *rota = &counters->rotas[pmu];

	for (size_t i = 0; i < counters->cpus.count; i++)
		cpu_counters_end_turn(counters->cpus.items[i].counters, pmu, rota->turn);
	rota_advance(rota, &counters->plan->pmus[pmu], now_ns);
}

static void switch_cpus(struct counters *counters, uint64_t now_ns)
{
	for (size_t i = 0; i < counters->cpus.count; i++)
		cpu_counters_switch(counters->cpus.items[i].counters, counters->rotas, now_ns);
}

static void assign_cpus(struct counters *counters, uint64_t now_ns)
{
	const struct event_plan *plan = counters->plan;
	bool regroup = plan_take_turns(counters->plan);
	struct cpu_list chosen;

	start_rotas(counters, now_ns);
	counters->online = *host_online(counters->host);
	host_choose(counters->host, &plan->cpus, &chosen);
	counters->first_threads = find_first_threads(counters->host, &chosen);
	counters->assigned = true;
	CPU_LIST_FOREACH(cpu, &chosen)
		counters->assigned &=
			counted_cpus_add(&counters->cpus, plan, counters->ops, cpu) == 0;

	for (size_t i = 0; i < counters->cpus.count; i++) {
		struct cpu_counters *each = counters->cpus.items[i].counters;

		for (size_t j = 0; j < plan->counter_count; j++) {
			const struct planned_counter *counter = &plan->counters[j];
			const struct cpu_list *where =
				counter->core_wide ? &counters->first_threads : &chosen;

			if (regroup)
				cpu_counters_want(each, j, false);
			cpu_counters_want(each, j,
					  !counter->veto && cpu_list_has(where, each->cpu) &&
						  planned_pmu_serves(&plan->pmus[counter->pmu],
								     counters->host, each->cpu));
		}
	}
}

static void read_cpus(struct counters *counters, uint64_t now_ns)
{
	uint64_t elapsed_ns = counters->read_ns ? now_ns - counters->read_ns : 0;

	for (unsigned i = 0; counters->plan && i < counters->plan->core_pmu_count; i++) {
		if (counters->rotas[i].ends_ns == TURN_ENDS_WITH_INTERVAL)
			end_turn(counters, i, now_ns);
	}
	for (size_t i = 0; i < counters->cpus.count; i++) {
		cpu_counters_read(counters->cpus.items[i].counters, now_ns, elapsed_ns);
		cpu_totals_update(&counters->cpus.items[i]);
	}
}

/* Replaces the plan, or without the memory for that leaves everything as it is. */
static void start_next_plan(struct counters *counters)
{
	CLEANUP(counted_cpus_done) struct counted_cpus cpus = { 0 };

	if (counted_cpus_carry_over(&counters->cpus, counters->next_plan, &cpus) < 0)
		return;

	counted_cpus_done(&counters->cpus);
	event_plan_free(counters->plan);
	counters->cpus = TAKE(cpus, (struct counted_cpus){ 0 });
	counters->plan = MOVE(counters->next_plan);
	self_test_size_pmus(counters->plan, counters->ops);
	precise_share_plain_cycles(counters->plan, counters->host, counters->ops);
	counters->assigned = false;
	counters->retest_ns = counters->plan->self_test ? 0 : NEVER;
}

static void maintain(struct counters *counters, uint64_t now_ns)
{
	if (counters->next_plan)
		start_next_plan(counters);
	if (!counters->plan)
		return;

	if (now_ns >= counters->retest_ns) {
		bool unsettled = self_test_run(counters->plan, counters->host, counters->ops);

		counters->retest_ns = unsettled ? now_ns + RETEST_AFTER_NS : NEVER;
		counters->assigned = false;
	}
	if (!counters->assigned ||
	    memcmp(&counters->online, host_online(counters->host), sizeof(counters->online)) != 0)
		assign_cpus(counters, now_ns);
	for (size_t i = 0; i < counters->cpus.count; i++)
		cpu_counters_open(counters->cpus.items[i].counters, now_ns);
	switch_cpus(counters, now_ns);
	count_records_fill(&counters->records, counters->plan, &counters->cpus,
			   &counters->first_threads);
}

void counters_adopt(struct counters *counters, struct event_plan *plan)
{
	/* What the old counters have counted since the last read would close with them. */
	read_cpus(counters, counters->read_ns);
	event_plan_free(counters->next_plan);
	counters->next_plan = plan;
	maintain(counters, counters->read_ns);
}

void counters_read(struct counters *counters, uint64_t now_ns)
{
	/* The first plan was tested before any time was known. */
	if (!counters->read_ns && counters->retest_ns == RETEST_AFTER_NS)
		counters->retest_ns += now_ns;
	read_cpus(counters, now_ns);
	counters->read_ns = now_ns;
	maintain(counters, now_ns);
}

uint64_t counters_take_turns(struct counters *counters, uint64_t now_ns)
{
	uint64_t next_ns = NEVER;

	for (unsigned i = 0; counters->plan && i < counters->plan->core_pmu_count; i++) {
		if (counters->rotas[i].ends_ns <= now_ns) {
			end_turn(counters, i, now_ns);
			switch_cpus(counters, now_ns);
		}
		next_ns = MIN(next_ns, counters->rotas[i].ends_ns);
	}
	return next_ns;
}

void counters_try_every_turn(struct counters *counters)
{
	unsigned turns = 0;

	/* At worst, each of a PMU's turns waits for a whole round of the turns of FLOPs. */
	for (size_t i = 0; counters->plan && i < counters->plan->core_pmu_count; i++) {
		const struct planned_pmu *pmu = &counters->plan->pmus[i];

		turns = MAX(turns, pmu->turn_count * (pmu->flop_turn_count + 1));
	}
	while (turns-- > 0) {
		poll(NULL, 0, TRIAL_TURN_MS);
		for (unsigned i = 0; i < counters->plan->core_pmu_count; i++)
			end_turn(counters, i, counters->read_ns);
		switch_cpus(counters, counters->read_ns);
	}
}

struct counter_report counters_report(const struct counters *counters)
{
	return counters->records.report;
}

void counters_status(const struct counters *counters, struct source_status *ret_counters,
		     struct source_status *ret_precise)
{
	if (counters->plan && (counters->assigned || counters->cpus.count)) {
		describe_status(counters->plan, &counters->cpus, counters->host, ret_counters,
				ret_precise);
		return;
	}
	*ret_counters = (struct source_status){ 0 };
	problem_set(&ret_counters->problem, 0, "%s",
		    counters->plan || counters->next_plan ? "out of memory" : "not started");
	*ret_precise = *ret_counters;
}

const char *counters_microarch(const struct counters *counters)
{
	const struct event_plan *plan = counters->plan;

	return plan && plan->pmus[0].microarch[0] ? plan->pmus[0].microarch : "unknown";
}

void counters_free(struct counters *counters)
{
	if (!counters)
		return;
	counted_cpus_done(&counters->cpus);
	count_records_done(&counters->records);
	event_plan_free(counters->plan);
	event_plan_free(counters->next_plan);
	free(counters);
}

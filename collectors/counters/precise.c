#include "collectors/counters/precise.h"

#include <vecmond/text.h>

#include <string.h>

/* A busy CPU takes some 30 interrupts a second for it. */
#define PERIOD 100000000

/* Any other error would meet every request alike. */
static bool is_refusal(int error)
{
	return error == -EOPNOTSUPP || error == -EINVAL || error == -ENOENT;
}

bool precise_uses_ibs(const struct planned_pmu *pmu)
{
	return strcmp(pmu->identity.vendor, "AuthenticAMD") == 0 ||
	       strcmp(pmu->identity.vendor, "HygonGenuine") == 0;
}

static int highest_level(const struct planned_pmu *pmu, struct perf_target target)
{
	/* Other drivers ignore precise_ip, so that their accepting it would prove nothing. AMD
	 * hands it to IBS, of which a CPU has one, and whose count lags by up to a period when
	 * read. */
	if (pmu->identity.arch != ARCH_X86 || precise_uses_ibs(pmu))
		return 0;
	/* Intel mostly has one counter that serves level 3. Events of a CPU go before those of a
	 * task, so one that held it would leave `perf record` no samples. */
	return target.pid >= 0 ? 3 : 2;
}

/* Returns the level reached. */
static int descend(const struct perf_ops *ops, const struct planned_pmu *pmu,
		   struct perf_request request, struct perf_target target,
		   struct perf_counter **ret)
{
	int r = -EOPNOTSUPP;

	request.period = PERIOD;
	for (int level = highest_level(pmu, target); level > 0 && is_refusal(r); level--) {
		request.precise_level = (unsigned)level;
		r = ops->open(ops, &request, target, NULL, ret);
		if (r == 0)
			return level;
	}
	return r;
}

int precise_open(const struct perf_ops *ops, const struct planned_pmu *pmu,
		 struct perf_request cycles, struct perf_target target,
		 struct precision *ret_precision, struct perf_counter **ret)
{
	bool substitute = false;

	int r = descend(ops, pmu, cycles, target, ret);
	if (is_refusal(r) && pmu->precise.name[0]) {
		struct perf_request raw = cycles;

		raw.type = pmu->type;
		raw.config[0] = pmu->precise.config;
		r = descend(ops, pmu, raw, target, ret);
		substitute = r > 0;
	}
	if (is_refusal(r))
		r = ops->open(ops, &cycles, target, NULL, ret);
	if (r < 0)
		return r;
	*ret_precision = (struct precision){ (uint8_t)r, substitute };
	return 0;
}

/* Whether the kernel grants no level on the first CPU that the PMU counts on. */
static bool is_plain(const struct event_plan *plan, const struct host *host,
		     const struct perf_ops *ops, const struct planned_counter *precise)
{
	const struct planned_pmu *pmu = &plan->pmus[precise->pmu];
	struct precision precision;
	struct perf_counter *trial;
	struct cpu_list chosen;

	host_choose(host, &plan->cpus, &chosen);
	CPU_LIST_FOREACH(cpu, &chosen) {
		const struct perf_target target = { .pid = -1, .cpu = (int)cpu };

		if (!planned_pmu_serves(pmu, host, cpu))
			continue;
		if (precise_open(ops, pmu, precise->request, target, &precision, &trial) < 0)
			return false;
		ops->close(trial);
		return precision.level == 0;
	}
	return false;
}

void precise_share_plain_cycles(struct event_plan *plan, const struct host *host,
				const struct perf_ops *ops)
{
	for (size_t i = 0; i < plan->event_count; i++) {
		struct planned_event *event = &plan->events[i];

		if (!event_is_precise_cycles(event))
			continue;

		struct planned_counter *precise = &plan->counters[event->terms[0].index];
		const struct planned_counter *cycles =
			plan_find_counter(plan, precise->pmu, ROLE_CYCLES);
		if (!cycles || !is_plain(plan, host, ops, precise))
			continue;
		precise->veto = ERROR_UNNEEDED;
		event->terms[0].index = (unsigned)(cycles - plan->counters);
		TEXT_COPY(event->record.group, plan->groups[cycles->group].name);
	}
}

void precise_describe(const struct planned_pmu *pmu, struct precision precision,
		      struct event_record *record)
{
	TEXT_FORMAT(record->native, "%s%s%.*s", precision.substitute ? pmu->precise.name : "cycles",
		    precision.level ? ":" : "", (int)precision.level, "ppp");
}

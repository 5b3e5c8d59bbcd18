#include "collectors/counters/precise.h"

#include <vecmond/text.h>

#include <string.h>

/* A multiple of 16, as IBS demands. A busy CPU takes some 30 interrupts a second for it. */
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

/* A CPU has one IBS counter, and on Intel mostly one counter that serves level 3. Events of a CPU
 * go before those of a task, so one that held either would leave `perf record` no samples. */
static int highest_level(const struct planned_pmu *pmu, struct perf_target target)
{
	/* Other drivers ignore precise_ip, so that their accepting it would prove nothing. */
	if (pmu->identity.arch != ARCH_X86)
		return 0;
	if (target.pid >= 0)
		return 3;
	return precise_uses_ibs(pmu) ? 0 : 2;
}

/* Returns the level reached. */
static int descend(const struct perf_ops *ops, const struct planned_pmu *pmu,
		   struct perf_request request, struct perf_target target,
		   struct perf_counter **ret)
{
	int r = -EOPNOTSUPP;

	request.period = PERIOD;
	request.exclude_guest = !precise_uses_ibs(pmu); /* IBS refuses it. */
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

void precise_describe(const struct planned_pmu *pmu, struct precision precision,
		      struct event_record *record)
{
	TEXT_FORMAT(record->native, "%s%s%.*s", precision.substitute ? pmu->precise.name : "cycles",
		    precision.level ? ":" : "", (int)precision.level, "ppp");
}

/* What a whole run comes to. */
#include "daemon/commands/stat/origin.h"
#include "daemon/commands/stat/report.h"

bool report_reaches(const struct snapshot *snapshot, enum severity severity)
{
	for (size_t i = 0; i < snapshot->finding_count; i++)
		if (!snapshot->findings[i].silence[0] && snapshot->findings[i].severity >= severity)
			return true;
	return false;
}

static enum origin_basis basis_of(const struct stat_report *report)
{
	return report->births ? origin_find(report->births, report->snapshot).basis
			      : BASIS_NO_FINDING;
}

static uint64_t user_ns(const struct mix *mix)
{
	return mix_total(mix) - mix_of_class(mix, CLASS_KERNEL);
}

static bool most_time_was_judged(const struct snapshot *snapshot, const struct mix *all)
{
	uint64_t judged_ns = 0;

	for (size_t i = 0; i < snapshot->process_count; i++)
		if (snapshot->processes[i].verdict != VERDICT_UNKNOWN)
			judged_ns += user_ns(&snapshot->processes[i].mix);
	return judged_ns > user_ns(all) / 2;
}

static bool saw_bad_values(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->finding_count; i++)
		if (snapshot->findings[i].kind == KIND_NAN ||
		    snapshot->findings[i].kind == KIND_INF)
			return true;
	return false;
}

struct run_verdict report_verdict(const struct stat_report *report)
{
	enum origin_basis basis = basis_of(report);

	if (report_reaches(report->snapshot, SEVERITY_WARNING))
		return (struct run_verdict){ VERDICT_SICK, "see the findings" };
	/* A shell or mpirun exits with this status too, when its child has died of the signal. */
	if (report->command_status == 128 + SIGFPE || basis == BASIS_TRAP)
		return (struct run_verdict){ VERDICT_SICK,
					     "it died of an arithmetic trap (SIGFPE)" };
	if (basis == BASIS_FAILURE)
		return (struct run_verdict){ VERDICT_UNKNOWN,
					     "it failed just after making a NaN or an infinity" };
	if (!most_time_was_judged(report->snapshot, &report->account->mix))
		return (struct run_verdict){
			VERDICT_UNKNOWN,
			saw_bad_values(report->snapshot)
				? "its NaNs or infinities may or may not be a fault"
				: "too few samples to decide"
		};
	return (struct run_verdict){ VERDICT_HEALTHY, NULL };
}

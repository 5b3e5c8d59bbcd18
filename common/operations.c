#include <vecmond/operations.h>

#include <math.h>

const char *const operation_names[OPERATION_COUNT] = {
	[OPERATION_FLOPS] = "flops", [OPERATION_ADDS] = "adds",
	[OPERATION_MULS] = "muls",   [OPERATION_DIVS] = "divs",
	[OPERATION_FMAS] = "fmas",   [OPERATION_INSTRUCTIONS] = "instructions",
	[OPERATION_BYTES] = "bytes",
};

void operations_add(struct operations *sum, const struct operations *term, double factor)
{
	for (enum operation operation = 0; operation < OPERATION_COUNT; operation++) {
		sum->counts[operation] += factor * term->counts[operation];
		sum->margins[operation] += factor * term->margins[operation];
	}
	sum->peak_seconds += factor * term->peak_seconds;
	sum->cpu_seconds += factor * term->cpu_seconds;
	sum->estimated_seconds += factor * term->estimated_seconds;
	sum->float_seconds += factor * term->float_seconds;
	sum->covered_seconds += factor * term->covered_seconds;
	sum->user_seconds += factor * term->user_seconds;
	sum->replayed_seconds += factor * term->replayed_seconds;
	sum->readings += factor * term->readings;
}

const char *operations_source(const struct operations *operations)
{
	if (!(operations->cpu_seconds > 0 || operations->readings > 0))
		return NULL;
	return operations->estimated_seconds > 0 ? "estimated" : "counted";
}

static double share(double part, double whole)
{
	return whole > 0 ? fmin(part / whole, 1) : NAN;
}

double operations_coverage(const struct operations *operations, enum operation operation)
{
	if (operation == OPERATION_INSTRUCTIONS || operation == OPERATION_BYTES)
		return share(operations->replayed_seconds, operations->user_seconds);
	if (operations->readings > 0 && operations->float_seconds == 0)
		return 1;
	return share(operations->covered_seconds, operations->float_seconds);
}

struct operations operations_to_resume(const struct operations *stored)
{
	struct operations resumed = *stored;

	for (enum operation operation = 0; operation < OPERATION_COUNT; operation++)
		if (operations_coverage(stored, operation) < COVERAGE_MIN)
			resumed.counts[operation] = resumed.margins[operation] = 0;
	if (operations_coverage(stored, OPERATION_FLOPS) < COVERAGE_MIN)
		resumed.covered_seconds = resumed.peak_seconds = 0;
	if (operations_coverage(stored, OPERATION_INSTRUCTIONS) < COVERAGE_MIN)
		resumed.replayed_seconds = 0;
	return resumed;
}

const char *operations_reason(const struct operations *operations)
{
	if (!operations_source(operations))
		return "nothing counts or estimates operations here";
	if (isnan(operations_coverage(operations, OPERATION_FLOPS)))
		return "no floating-point code was seen";
	if (isnan(operations_count(operations, OPERATION_FLOPS)) &&
	    operations->estimated_seconds == 0)
		return "its CPUs have no counter for FLOPs";
	if (isnan(operations_count(operations, OPERATION_FLOPS)))
		return "most of its floating-point code is not covered: it could not be replayed, "
		       "or has not run for long enough";
	return NULL;
}

double operations_count(const struct operations *operations, enum operation operation)
{
	return operations_coverage(operations, operation) >= COVERAGE_MIN
		       ? operations->counts[operation]
		       : NAN;
}

double operations_error(const struct operations *operations, enum operation operation)
{
	double count = operations_count(operations, operation);

	return count == 0 ? 0 : operations->margins[operation] / count;
}

double operations_flops_per_cpu_second(const struct operations *operations)
{
	return operations->cpu_seconds > 0
		       ? operations_count(operations, OPERATION_FLOPS) / operations->cpu_seconds
		       : NAN;
}

double operations_peak_share(const struct operations *operations)
{
	if (isnan(operations_count(operations, OPERATION_FLOPS)) || isnan(operations->peak_seconds))
		return NAN;
	return share(operations->peak_seconds, operations->cpu_seconds);
}

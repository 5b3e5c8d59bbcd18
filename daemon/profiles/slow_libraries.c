#include "daemon/profiles/slow_libraries.h"

#include "daemon/rules/slow_library.h"

/* A library that is one generation behind the CPU is only worth advice. */
#define LAG_THAT_WARNS 2
#define LIKELY_GAIN_THAT_WARNS 2

int library_lag(const struct library *library, const struct vector_unit *unit)
{
	return (int)unit->level - (int)library->built_for;
}

static bool proves(const struct code_time *kernel, const struct library *library,
		   const struct vector_unit *unit)
{
	bool mostly_sse = 2 * kernel->trait_ns[CODE_SSE] >= code_time_arithmetic(kernel);

	return code_time_is_numeric(kernel) && library_lag(library, unit) > 0 &&
	       (library->built_for != BUILT_FOR_SSE || mostly_sse);
}

library_set slow_libraries_in_use(const struct function_times *times,
				  const struct vector_unit *unit)
{
	library_set slow = 0;

	for (size_t i = 0; i < times->function_count; i++) {
		const struct timed_function *function = &times->functions[i];

		for (size_t entry = 0; entry < library_count; entry++)
			if (function->libraries.kernel >> entry & 1 &&
			    proves(&function->time, &libraries[entry], unit))
				slow |= 1U << entry;
	}
	return slow;
}

static struct library_time measure(const struct function_times *times, library_set slow,
				   const struct library *library)
{
	struct library_time measured = { .library = library };
	struct code_time time = { 0 };
	double most = 0;

	for (size_t i = 0; i < times->function_count; i++) {
		const struct timed_function *function = &times->functions[i];
		double importance = function_times_importance(times, function->time.ns,
							      function->time.recent_ns);

		if (libraries_find(function->libraries.member & slow, ROLE_SLOW) != library)
			continue;
		code_time_add(&time, &function->time);
		if (importance > most) {
			most = importance;
			measured.kernel_start = function->start;
			measured.kernel_end = function->end;
		}
	}
	measured.ns = time.ns;
	measured.life = (struct sampled_share){ (double)time.ns / (double)MAX(times->total.ns, 1),
						(double)times->total.samples };
	measured.recent = (struct sampled_share){ time.recent_ns / MAX(times->total.recent_ns, 1),
						  function_times_recent_samples(times) };
	return measured;
}

static double larger_share(const struct library_time *time)
{
	return MAX(time->life.share, time->recent.share);
}

void slow_libraries_measure(const struct function_times *times, const struct vector_unit *unit,
			    struct library_time *ret)
{
	library_set slow = slow_libraries_in_use(times, unit);

	*ret = (struct library_time){ 0 };
	for (size_t entry = 0; entry < library_count; entry++) {
		const struct library *library = &libraries[entry];

		if (!(slow >> entry & 1) || library->likely < LIKELY_GAIN_THAT_WARNS ||
		    (library->built_for != BUILT_FOR_ANY &&
		     library_lag(library, unit) < LAG_THAT_WARNS))
			continue;

		struct library_time measured = measure(times, slow, library);
		if (larger_share(&measured) > larger_share(ret))
			*ret = measured;
	}
}

#include "daemon/profiles/waiting_advice.h"

#define PROCESS_SAMPLES_MIN 40
#define WAITING_SAMPLES_MIN 10
#define WAITING_SHARE_MIN 0.05

/* Waiting need take no time at all, but a bound has to be finite. */
#define WAITING_FACTOR 100

static const char general_advice[] =
	"Threads burn CPU time while they wait. Run fewer (OMP_NUM_THREADS, "
	"OPENBLAS_NUM_THREADS), or let them sleep with OMP_WAIT_POLICY=passive. That saves CPU "
	"time, and not always wall time.";

bool waiting_is_notable(const struct function_times *times, uint64_t waiting_ns)
{
	double share = (double)waiting_ns / (double)MAX(times->total.ns, 1);

	return times->total.samples >= PROCESS_SAMPLES_MIN && share >= WAITING_SHARE_MIN &&
	       share * (double)times->total.samples >= WAITING_SAMPLES_MIN;
}

struct opportunity waiting_opportunity(const struct function_times *times, uint64_t waiting_ns,
				       const struct waiting_place *place,
				       struct string_table *strings)
{
	double at_most = function_times_share_at_most(times, (double)waiting_ns);

	return (struct opportunity){
		.reason = REASON_SPIN,
		.function = place->function->name,
		.object = place->file->path,
		.advice = string_intern(strings,
					place->library ? place->library->advice : general_advice),
		.caller = place->caller->frame,
		.time_share = (double)waiting_ns / (double)times->total.ns,
		.gain_at_most = 1 / (1 - at_most + at_most / WAITING_FACTOR),
	};
}

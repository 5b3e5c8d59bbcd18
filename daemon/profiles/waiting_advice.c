#include "daemon/profiles/waiting_advice.h"

#include <vecmond/text.h>

#define PROCESS_SAMPLES_MIN 40
#define WAITING_SAMPLES_MIN 10
#define WAITING_SHARE_MIN 0.05

/* Waiting need take no time at all, but a bound has to be finite. */
#define WAITING_FACTOR 100

/* A rank's waiting is put down to imbalance if its lag explains this much of it. */
#define EXPLAINED_SHARE 0.5

#define USUAL_SETTING "OMP_NUM_THREADS"

static const char general_advice[] =
	"Threads burn CPU time while they wait. Run fewer, or let them sleep instead of spinning. "
	"That saves CPU time, and not always wall time.";

static const char deadlock_advice[] =
	"Every rank on this host has lately done nothing but wait. If the job makes no progress, "
	"it is deadlocked at this call, for example because two ranks both send before they "
	"receive (use MPI_Sendrecv). Otherwise they wait for a rank on another host.";

bool waiting_is_notable(const struct function_times *times, const struct waiting *waiting)
{
	double share = (double)waiting->ns / (double)MAX(times->total.ns, 1);

	return waiting->function && times->total.samples >= PROCESS_SAMPLES_MIN &&
	       share >= WAITING_SHARE_MIN &&
	       share * (double)times->total.samples >= WAITING_SAMPLES_MIN;
}

static const char *plural(unsigned count)
{
	return count == 1 ? "" : "s";
}

static bool is_bound(const struct oversubscription *crowd)
{
	return crowd->cpus < crowd->available_cpus && crowd->threads > crowd->processes;
}

static string_id word_oversubscription(const struct oversubscription *crowd,
				       const struct library *library, struct string_table *strings)
{
	const char *setting = library && library->setting ? library->setting : USUAL_SETTING;
	unsigned each = crowd->cpus / crowd->processes;
	char figures[128], text[STRING_SIZE_MAX];

	TEXT_FORMAT(figures, "%u threads in %u process%s take turns on %u CPU%s", crowd->threads,
		    crowd->processes, crowd->processes == 1 ? "" : "es", crowd->cpus,
		    plural(crowd->cpus));
	if (is_bound(crowd))
		TEXT_FORMAT(text,
			    "%s, because they are bound to %s of the %u that there are. Widen the "
			    "binding: with Open MPI, mpirun --bind-to none; with Slurm, srun "
			    "--cpus-per-task=%u.",
			    figures, crowd->cpus == 1 ? "one" : "those", crowd->available_cpus,
			    MIN(howmany(crowd->threads, crowd->processes), crowd->available_cpus));
	else if (each == 0)
		TEXT_FORMAT(
			text,
			"%s, and spin while they wait for one that is not running. Run at most %u "
			"process%s, with one thread each.",
			figures, crowd->cpus, crowd->cpus == 1 ? "" : "es");
	else
		TEXT_FORMAT(text,
			    "%s, and spin while they wait for one that is not running. Set %s=%u.",
			    figures, setting, each);
	return string_intern(strings, text);
}

static string_id word_imbalance(const struct imbalance *imbalance, struct string_table *strings)
{
	char text[STRING_SIZE_MAX];

	TEXT_FORMAT(
		text,
		"Of %u ranks on this host, the busiest works %.1f times the mean, and the others "
		"wait for it. Share the work more evenly: turn on the program's load balancing, "
		"or divide the problem another way.",
		imbalance->ranks, imbalance->busiest_to_mean);
	return string_intern(strings, text);
}

/* If this much of its time were saved. */
static void set_gain(struct opportunity *opportunity, const struct function_times *times,
		     uint64_t ns)
{
	double at_most = function_times_share_at_most(times, (double)ns);

	opportunity->time_share = (double)ns / (double)times->total.ns;
	opportunity->gain_at_most = 1 / (1 - at_most + at_most / WAITING_FACTOR);
	opportunity->gain_likely =
		1 / (1 - opportunity->time_share + opportunity->time_share / WAITING_FACTOR);
}

/* Threads that are bound too tightly waste no CPU time. They leave CPUs unused, so the gain is in
 * wall time. */
static bool advise_on_binding(const struct function_times *times,
			      const struct oversubscription *crowd, struct string_table *strings,
			      struct opportunity *ret)
{
	if (!is_bound(crowd) || times->total.samples < PROCESS_SAMPLES_MIN ||
	    !code_time_is_numeric(&times->total))
		return false;
	*ret = (struct opportunity){
		.reason = REASON_OVERSUBSCRIBED,
		.advice = word_oversubscription(crowd, NULL, strings),
		.time_share = 1,
		.gain_at_most = (double)MIN(crowd->threads, crowd->available_cpus) / crowd->cpus,
	};
	ret->gain_likely = ret->gain_at_most;
	return true;
}

bool waiting_advise(const struct function_times *times, const struct waiting *waiting,
		    const struct waiting_call *call, const struct peers *peers,
		    struct string_table *strings, struct opportunity *ret)
{
	if (!waiting_is_notable(times, waiting))
		return advise_on_binding(times, &peers->oversubscription, strings, ret);

	const struct library *library = waiting->library;
	const struct imbalance *imbalance = &peers->imbalance;
	bool in_messages = library && library->role == ROLE_MESSAGES;
	uint64_t ns = waiting->ns;

	*ret = (struct opportunity){
		.reason = REASON_SPIN,
		.function = call->function ?: waiting->function->name,
		.object =
			call->function ? call->object : times->files[waiting->function->file].path,
		.caller = call->caller.frame,
	};
	if (in_messages && imbalance->all_wait) {
		ret->advice = string_intern(strings, deadlock_advice);
	} else if (peers->oversubscription.threads > 0) {
		ret->reason = REASON_OVERSUBSCRIBED;
		ret->advice = word_oversubscription(&peers->oversubscription, library, strings);
	} else if (in_messages && (double)imbalance->lag_ns >= EXPLAINED_SHARE * (double)ns) {
		ret->reason = REASON_IMBALANCE;
		ret->advice = word_imbalance(imbalance, strings);
		ns = MIN(ns, imbalance->lag_ns);
	} else {
		ret->advice = string_intern(strings, library ? library->advice : general_advice);
	}
	set_gain(ret, times, ns);
	return true;
}

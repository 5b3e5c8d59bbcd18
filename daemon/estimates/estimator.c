#include "daemon/estimates/estimator.h"

#include "daemon/estimates/host_totals.h"
#include "daemon/estimates/replays.h"
#include "daemon/estimates/teams.h"
#include "daemon/estimates/try_choice.h"
#include "daemon/os/log.h"

#include <vecmond/command_load.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <errno.h>
#include <inttypes.h>
#include <math.h>

/* The daemon tries only processes that compute. It has no reason to read the memory of others. */
#define ARITHMETIC_SHARE_MIN 0.02
#define ARITHMETIC_SAMPLES_MIN 2

#define WISH_COST_NS (50 * NS_PER_US) /* On average, of those that come to nothing. */

/* A replay on a spare CPU is paid for at this discount, since the command hardly feels it. */
#define SPARE_CPU_DISCOUNT 5

#define RENEW_NS (900 * NS_PER_MS)
#define SETTLE_NS (30 * NS_PER_S)
#define SETTLE_TRIES (TRIES_KEPT / 2) /* Before the log forgets them. */

struct estimator {
	bool for_command;
	bool tries_all; /* Even where FLOPs are counted. */
	bool uses_counters;
	struct sampler *sampler;
	struct replays *replays;
	struct source_status status;
	bool was_refused; /* The last try could not read its process's memory. */
	struct command_load load;
	unsigned seed;
	struct allowance_rules rules;
	struct teams teams;
	struct host_totals host;
};

double estimator_peak(struct estimator *estimator, uint64_t now_ns)
{
	return host_totals_peak(&estimator->host, now_ns);
}

static void pay(const struct estimate *estimate, unsigned cpu, uint64_t cost_ns)
{
	allowance_pay(&estimate->team->allowance, cost_ns);
	/* Under `stat` the sampler's budget is all needed for bursts. */
	if (!estimate->estimator->for_command)
		sampler_charge(estimate->estimator->sampler, cpu, cost_ns);
}

static void log_try(const struct gap_samples *samples, const struct replay_report *report)
{
	const struct code_location *location = &samples->location;

	log_debug("Replay of pid %u at offset 0x%" PRIx64 ": %s, %" PRIu64 " FLOPs in %" PRIu64
		  " ns, for %" PRIu64 " steps, %u pages and %" PRIu64 " us",
		  samples->task.pid, location->offset, replay_outcome_name(report->result.outcome),
		  replay_flops(&report->result.total),
		  samples->samples[1].state.ran_ns + samples->samples[2].state.ran_ns,
		  report->result.steps, report->result.pages_read, report->cost_ns / NS_PER_US);
}

static void learn(void *context, const struct gap_samples *samples,
		  const struct replay_report *report)
{
	struct estimator *estimator = context;
	struct estimate *estimate = teams_find(&estimator->teams, &samples->task);

	estimator->was_refused = report->error == -EPERM;
	if (!estimate)
		return;

	bool had_spare_cpu = estimator->for_command && !estimator->load.fills_cpus;
	uint64_t price_ns = report->cost_ns / (had_spare_cpu ? SPARE_CPU_DISCOUNT : 1);

	pay(estimate, samples->cpu, price_ns);
	if (report->error < 0)
		return;

	struct try try = try_of(samples, &report->result, estimate->reckoning.process);

	try.cost_ns = (float)price_ns;
	try_log_add(&estimate->team->log, &try);
	log_try(samples, report);
}

int estimator_new(bool for_command, struct estimator **ret)
{
	CLEANUP(estimator_freep) struct estimator *estimator = calloc(1, sizeof(*estimator));
	if (!estimator)
		return -ENOMEM;

	estimator->for_command = for_command;

	int r = replays_new(learn, estimator, &estimator->replays);
	if (r < 0)
		return r;

	*ret = MOVE(estimator);
	return 0;
}

static bool has_interpreter(void)
{
	static int answer = 1; /* 1 until replayer_new() has been asked. */
	CLEANUP(replayer_freep) struct replayer *replayer = NULL;

	if (answer == 1)
		answer = replayer_new(&replayer);
	return answer != -EOPNOTSUPP;
}

struct source_status estimator_status_with(const struct sampler *sampler,
					   const struct sampler_settings *settings)
{
	struct source_status status = { 0 };

	if (settings->estimate == ESTIMATE_NO)
		problem_set_remedy(&status.problem, 0, "set sampler.estimate = auto",
				   "turned off in the settings");
	else if (!has_interpreter())
		problem_set(&status.problem, 0, "replay knows only the instructions of x86-64");
	else
		status.up = sampler_takes_gaps(sampler, &status.problem);
	if (status.up)
		TEXT_COPY(status.backend, "replay");
	return status;
}

void estimator_configure(struct estimator *estimator, struct sampler *sampler,
			 const struct sampler_settings *settings)
{
	estimator->status = estimator_status_with(sampler, settings);
	estimator->tries_all = settings->estimate == ESTIMATE_YES;
	estimator->sampler = sampler;
	allowance_rules_set(&estimator->rules, settings->budget, estimator->for_command);
}

bool estimator_use_counters(struct estimator *estimator, bool has_flops, bool has_instructions)
{
	estimator->uses_counters = has_flops || (has_instructions && !estimator->status.up);
	return estimator->uses_counters;
}

struct cpu_visits *estimate_uncounted_visits(struct estimate *estimate)
{
	return &estimate->uncounted_visits;
}

void estimator_take_counted(struct estimator *estimator, const struct operations *operations)
{
	host_totals_add(&estimator->host, operations, 1);
}

static bool is_worth_trying(const struct estimate *estimate)
{
	const struct code_time *total = &estimate->profile->times.total;
	double share = (double)code_time_arithmetic(total) / (double)MAX(total->ns, 1);

	/* Where FLOPs are counted, only advice needs a look at a process's loops. */
	if (estimate->estimator->uses_counters && !estimate->estimator->tries_all &&
	    estimate->profile->opportunities.count == 0)
		return false;
	return estimate->estimator->for_command ||
	       (share >= ARITHMETIC_SHARE_MIN &&
		share * (double)total->samples >= ARITHMETIC_SAMPLES_MIN);
}

static void note_visit(struct estimate *estimate, const struct capture *capture)
{
	unsigned traits = estimate->profile->last_traits;

	estimate->last_cpu = capture->cpu;
	cpu_visits_add(&estimate->visits, capture->cpu, capture->weight_ns, traits);
	if (estimate->estimator->uses_counters)
		cpu_visits_add(&estimate->uncounted_visits, capture->cpu, capture->weight_ns,
			       traits);
}

static struct estimate *estimate_new(struct estimator *estimator, struct process_profile *profile,
				     uint64_t team, const struct capture *capture)
{
	CLEANUP(freep) struct estimate *estimate = calloc(1, sizeof(*estimate));
	if (!estimate)
		return NULL;

	*estimate = (struct estimate){ .estimator = estimator,
				       .profile = profile,
				       .pid = capture->task.pid,
				       .reckoning.process = process_number(&capture->task),
				       .settled_ns = capture->time_ns };
	return teams_join(&estimator->teams, estimate, team) ? MOVE(estimate) : NULL;
}

void estimator_take(struct estimator *estimator, struct estimate **place,
		    struct process_profile *profile, uint64_t team, const struct capture *capture)
{
	if (!*place && (estimator->status.up || estimator->uses_counters))
		*place = estimate_new(estimator, profile, team, capture);

	struct estimate *estimate = *place;
	if (!estimate)
		return;

	note_visit(estimate, capture);
	if (estimator->for_command) {
		estimator->load.sampled_ns += capture->weight_ns;
		command_load_review(&estimator->load, capture->time_ns);
	}
	teams_join(&estimator->teams, estimate, team);
	allowance_fill_reserve(&estimator->rules, capture->weight_ns);
	if (!estimator->status.up || !is_worth_trying(estimate))
		return;

	struct allowance *allowance = &estimate->team->allowance;

	allowance_earn(allowance, &estimator->rules, capture->weight_ns, capture->time_ns);
	if (capture->isa == ISA_X86_64 &&
	    allowance_begin_try(allowance, &estimator->rules, capture->time_ns)) {
		sampler_want_gap(estimator->sampler, &capture->task);
		pay(estimate, capture->cpu, WISH_COST_NS);
	}
}

void estimator_take_gap(struct estimator *estimator, const struct gap_samples *samples)
{
	struct estimate *estimate = teams_find(&estimator->teams, &samples->task);
	if (!estimate || !estimator->status.up)
		return;

	struct try_choice choice = try_choose(&estimate->reckoning, &estimate->team->log,
					      &estimate->profile->times, &samples->location);

	pay(estimate, samples->cpu, samples->cost_ns);
	if (rand_r(&estimator->seed) <= choice.chance * RAND_MAX)
		replays_add(estimator->replays, samples, choice.order);
}

void estimator_collect(struct estimator *estimator, uint64_t wait_ns)
{
	replays_collect(estimator->replays, wait_ns);
}

/* On a shared CPU it is chance how many samples a process gets, and the kernel knows better. But a
 * difference that chance cannot explain is time on CPUs that are not sampled, and is not guessed
 * at. */
static double correction_of_time(struct estimate *estimate, bool ended)
{
	const struct function_times *times = &estimate->profile->times;
	double sampled = ns_to_seconds(times->total.ns), chance = 3 * sqrt(times->squares);
	struct timespec used;
	clockid_t clock;

	if (!ended && clock_getcpuclockid((pid_t)estimate->pid, &clock) == 0 &&
	    clock_gettime(clock, &used) == 0) {
		estimate->lead_seconds = (double)used.tv_sec + (double)used.tv_nsec / 1e9 - sampled;
		if (!estimate->has_clock)
			estimate->first_lead_seconds = estimate->lead_seconds;
		estimate->has_clock = true;
	}

	double missed = estimate->lead_seconds - estimate->first_lead_seconds;

	return sampled > 0 && fabs(missed) <= chance ? MAX(1 + missed / sampled, 0) : 1;
}

/* Shares out what the counts have grown by between the CPUs that it has run on since. */
static double tell_cpus(struct estimate *estimate, const struct operations *life)
{
	const struct cpu_visits *visits = &estimate->visits;
	double news[OPERATION_COUNT], seconds = cpu_visits_seconds(visits);

	for (enum operation i = 0; i < OPERATION_COUNT; i++) {
		news[i] = MAX(life->counts[i] - estimate->told[i], 0);
		estimate->told[i] += news[i];
	}
	for (size_t i = 0; i < visits->count && seconds > 0; i++)
		host_totals_add_to_cpu(&estimate->estimator->host, visits->each[i].cpu, news,
				       visits->each[i].work.seconds / seconds);
	if (!(seconds > 0))
		host_totals_add_to_cpu(&estimate->estimator->host, estimate->last_cpu, news, 1);
	return news[OPERATION_FLOPS];
}

/* Returns the FLOPs that are news for the process's workload. */
static double publish(struct estimate *estimate, const struct reckoning_result *result, bool ended)
{
	struct estimator *estimator = estimate->estimator;
	struct operations life = { 0 };

	if (estimator->uses_counters && !estimator->tries_all)
		return 0;
	operations_add(&life, &result->life, correction_of_time(estimate, ended));

	double news = tell_cpus(estimate, &life);
	if (estimator->uses_counters)
		return 0;
	estimate->profile->operations = life;
	/* The host's figures are of the present, so they get no lump when a rate is first learnt.
	 */
	if (result->recent.cpu_seconds > 0)
		host_totals_add(&estimator->host, &result->recent,
				cpu_visits_seconds(&estimate->visits) / result->recent.cpu_seconds);
	return news;
}

static bool is_due(const struct estimate *estimate, bool ended, uint64_t now_ns)
{
	bool has_news =
		estimate->visits.count > 0 || estimate->reckoned_tries != estimate->team->log.added;

	if (ended)
		return has_news || !estimate->ended || estimate->profile->changed;
	return has_news && now_ns >= estimate->renewed_ns + RENEW_NS;
}

/* Where tries are few, time stays open for longer, so that no count is final on a poor rate. */
static bool is_time_to_settle(const struct estimate *estimate, uint64_t now_ns)
{
	uint64_t new_tries = estimate->team->log.added - estimate->reckoning.settled_tries;

	return new_tries >= SETTLE_TRIES ||
	       (new_tries >= TRIES_IN_A_RATE && now_ns >= estimate->settled_ns + SETTLE_NS);
}

struct sourced_flops estimate_renew(struct estimate *estimate, bool ended, uint64_t now_ns)
{
	if (!estimate || !is_due(estimate, ended, now_ns))
		return (struct sourced_flops){ 0 };

	struct process_profile *profile = estimate->profile;
	const struct try_log *log = &estimate->team->log;
	bool settle = is_time_to_settle(estimate, now_ns);
	struct reckoning_result result =
		reckon(&estimate->reckoning, log, &profile->times,
		       estimator_peak(estimate->estimator, now_ns), settle);
	struct sourced_flops news = { .estimated = publish(estimate, &result, ended) };

	profile->changed |= estimate->reckoned_tries != log->added;
	estimate->visits.count = 0;
	estimate->reckoned_tries = log->added;
	estimate->renewed_ns = now_ns;
	estimate->ended = ended;
	if (settle)
		estimate->settled_ns = now_ns;
	return news;
}

void estimate_free(struct estimate *estimate)
{
	if (!estimate)
		return;
	teams_leave(estimate);
	free(estimate->visits.each);
	free(estimate->uncounted_visits.each);
	free(estimate);
}

void estimator_report(struct estimator *estimator, uint64_t now_ns, struct snapshot_status *status)
{
	struct source_status *source = &status->sources[SOURCE_ESTIMATES];

	teams_tidy(&estimator->teams, now_ns);
	status->arithmetic = host_totals_report(&estimator->host, now_ns);
	*source = estimator->status;
	if (source->up && estimator->was_refused)
		problem_set_remedy(
			&source->problem, 0, "grant CAP_SYS_PTRACE",
			"the memory of some processes may not be read, so they are not covered");
}

void estimator_report_cpu(const struct estimator *estimator, struct cpu_record *record)
{
	host_totals_report_cpu(&estimator->host, record);
}

void estimator_free(struct estimator *estimator)
{
	if (!estimator)
		return;
	replays_free(estimator->replays);
	teams_done(&estimator->teams);
	host_totals_done(&estimator->host);
	free(estimator);
}

/* Estimates each process's operations: asks for gap samples, has them replayed, and multiplies the
 * rates that they show with the process's table of time. docs/flops.md explains the method.
 *
 * Processes that do the same work, such as a job's ranks, are a team. A team shares its tries and
 * the allowance that pays for them. All calls come from one thread, and only one of them waits. */
#pragma once

#include "daemon/estimates/cpu_visits.h"
#include "daemon/profiles/process_profile.h"

#include <vecmond/snapshot.h>

struct estimate; /* One process's. */
struct estimator;
struct gap_samples;
struct sampler;
struct sampler_settings;

/* for_command is for `stat`: tries come far more often, and also in code with no arithmetic. */
int estimator_new(bool for_command, struct estimator **ret);

/* Whether estimates can be made with this sampler, and if not, why. */
struct source_status estimator_status_with(const struct sampler *sampler,
					   const struct sampler_settings *settings);

/* Borrows the sampler. Call it once per interval too, since back ends come and go. */
void estimator_configure(struct estimator *estimator, struct sampler *sampler,
			 const struct sampler_settings *settings);

/* Takes each sample that the profile has taken. *place starts as NULL, and borrows the profile.
 * Processes with the same team number are a team. It may change. */
void estimator_take(struct estimator *estimator, struct estimate **place,
		    struct process_profile *profile, uint64_t team, const struct capture *capture);

void estimator_take_gap(struct estimator *estimator, const struct gap_samples *samples);

/* Takes in the tries that are done, after waiting up to wait_ns for the others. */
void estimator_collect(struct estimator *estimator, uint64_t wait_ns);

/* Brings the profile's operations and the rates of its functions up to date: about once a second,
 * or at once for a process that has ended. Returns the FLOPs that have not been told of before.
 * Accepts an estimate of NULL. */
struct sourced_flops estimate_renew(struct estimate *estimate, bool ended, uint64_t now_ns);

void estimate_free(struct estimate *estimate); /* Accepts NULL. */

/* Says what the CPUs' counters count, and returns whether operations are to come from them. They do
 * if they count FLOPs, or if replay is not possible. Replay then only gives functions their rates.
 */
bool estimator_use_counters(struct estimator *estimator, bool has_flops, bool has_instructions);

/* While counters are used, their reader shares the counts out by these, and empties them. */
struct cpu_visits *estimate_uncounted_visits(struct estimate *estimate);

/* Takes what they have counted on all CPUs since the last call. */
void estimator_take_counted(struct estimator *estimator, const struct operations *operations);

/* As in peak.h. */
double estimator_peak(struct estimator *estimator, uint64_t now_ns);

/* Fills in the host's arithmetic and the `estimates` source. */
void estimator_report(struct estimator *estimator, uint64_t now_ns, struct snapshot_status *status);
void estimator_report_cpu(const struct estimator *estimator, struct cpu_record *record);

/* Every estimate has been freed by then. Accepts NULL. */
void estimator_free(struct estimator *estimator);
DEFINE_CLEANUP(struct estimator *, estimator_free)

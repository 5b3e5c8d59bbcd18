/* The processes that are being estimated, in teams that share their tries. */
#pragma once

#include "daemon/estimates/allowance.h"
#include "daemon/estimates/cpu_visits.h"
#include "daemon/estimates/reckoning.h"
#include "daemon/profiles/process_profile.h"

#include <sys/queue.h>

struct estimate {
	struct estimator *estimator;
	struct team *team;
	struct process_profile *profile;
	uint32_t pid;
	struct reckoning reckoning;
	uint64_t renewed_ns;
	uint64_t settled_ns;
	uint64_t reckoned_tries; /* The team's number of tries at the last renewal. */
	bool ended;
	double told[OPERATION_COUNT]; /* The most that each count has been. Metrics cannot fall. */
	struct cpu_visits visits;     /* Since the last renewal. */
	struct cpu_visits
		uncounted_visits; /* Since the counters were last read, if they are used. */
	uint32_t last_cpu;

	/* The kernel's account of its CPU time less the sampled time, at first and of late. */
	bool has_clock;
	double first_lead_seconds;
	double lead_seconds;

	LIST_ENTRY(estimate) in_team;
};

struct team {
	uint64_t number;
	struct try_log log;
	struct allowance allowance;
	uint64_t left_ns; /* When its last member left. */
	LIST_HEAD(, estimate) members;
	LIST_ENTRY(team) link;
};

/* Starts as all zeros. */
struct teams {
	LIST_HEAD(, team) all;
};

/* Tells a process from every other, also from an earlier one with its pid. */
uint64_t process_number(const struct task_identity *task);

/* Moves the estimate into this team, unless it is there. Returns false without memory. */
bool teams_join(struct teams *teams, struct estimate *estimate, uint64_t number);
void teams_leave(struct estimate *estimate);

struct estimate *teams_find(const struct teams *teams, const struct task_identity *task);

/* A team outlasts its members by a minute, so that a series of short runs shares what is learnt. */
void teams_tidy(struct teams *teams, uint64_t now_ns);

void teams_done(struct teams *teams);

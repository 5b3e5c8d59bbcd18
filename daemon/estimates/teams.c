#include "daemon/estimates/teams.h"

#include <vecmond/hash.h>

#define EMPTY_KEPT_NS (60 * NS_PER_S)
#define EMPTY_KEPT_MAX 32

uint64_t process_number(const struct task_identity *task)
{
	return hash_number(hash_number(hash_number(HASH_START, task->pid), task->start_ns),
			   task->exec_id);
}

static struct team *team_with(struct teams *teams, uint64_t number)
{
	struct team *team;

	LIST_FOREACH(team, &teams->all, link)
		if (team->number == number)
			return team;
	team = calloc(1, sizeof(*team));
	if (!team)
		return NULL;
	team->number = number;
	LIST_INSERT_HEAD(&teams->all, team, link);
	return team;
}

/* Its number changes soon after it starts, when its program has been looked up. */
static void bring_tries(const struct estimate *estimate, struct team *team)
{
	const struct try_log *log = &estimate->team->log;

	for (size_t age = log->kept; age-- > 0;)
		if (try_log_at(log, age)->process == estimate->reckoning.process)
			try_log_add(&team->log, try_log_at(log, age));
}

bool teams_join(struct teams *teams, struct estimate *estimate, uint64_t number)
{
	if (estimate->team && estimate->team->number == number)
		return true;

	struct team *team = team_with(teams, number);
	if (!team)
		return false;

	estimate->reckoning.settled_tries = team->log.added;
	if (estimate->team)
		bring_tries(estimate, team);
	teams_leave(estimate);
	estimate->team = team;
	LIST_INSERT_HEAD(&team->members, estimate, in_team);
	return true;
}

void teams_leave(struct estimate *estimate)
{
	if (!estimate->team)
		return;
	LIST_REMOVE(estimate, in_team);
	estimate->team->left_ns = estimate->renewed_ns;
	estimate->team = NULL;
}

struct estimate *teams_find(const struct teams *teams, const struct task_identity *task)
{
	uint64_t process = process_number(task);
	struct estimate *estimate;
	struct team *team;

	LIST_FOREACH(team, &teams->all, link)
		LIST_FOREACH(estimate, &team->members, in_team)
			if (estimate->reckoning.process == process)
				return estimate;
	return NULL;
}

static void remove_team(struct team *team)
{
	LIST_REMOVE(team, link);
	try_log_done(&team->log);
	free(team);
}

void teams_tidy(struct teams *teams, uint64_t now_ns)
{
	unsigned empty = 0;

	for (struct team *team = LIST_FIRST(&teams->all), *next; team; team = next) {
		next = LIST_NEXT(team, link);
		if (LIST_EMPTY(&team->members) &&
		    (team->log.kept == 0 || now_ns > team->left_ns + EMPTY_KEPT_NS ||
		     ++empty > EMPTY_KEPT_MAX))
			remove_team(team);
	}
}

void teams_done(struct teams *teams)
{
	teams_tidy(teams, UINT64_MAX);
}

#include "collectors/registers/suspects.h"

#include <vecmond/shares.h>

#define END(suspects) ((suspects)->each + (suspects)->count)

static uint64_t aim_of(const struct task_identity *task, enum reach reach)
{
	if (reach == REACH_THREAD)
		return aim_at_thread(task->tid);
	if (reach == REACH_PROCESS)
		return aim_at_process(task->pid);
	return aim_at_program(task->uid, task->cgroup_id, task->command);
}

struct suspect suspect_of(const struct capture *capture, enum reach reach, bool arithmetic_only,
			  uint64_t now_ns)
{
	return (struct suspect){
		.aim = aim_of(&capture->task, reach) | (arithmetic_only ? AIM_ARITHMETIC : 0),
		.uid = capture->task.uid,
		.tid = capture->task.tid,
		.task_handle = capture->task_handle,
		.asked_ns = now_ns,
		.seen = true,
	};
}

static struct suspect *find(struct suspects *suspects, uint64_t aim)
{
	for (struct suspect *suspect = suspects->each; suspect < END(suspects); suspect++)
		if (suspect->aim == aim)
			return suspect;
	return NULL;
}

static bool has_user(const struct suspects *suspects, uint32_t uid)
{
	for (const struct suspect *suspect = suspects->each; suspect < END(suspects); suspect++)
		if (suspect->uid == uid)
			return true;
	return false;
}

/* The stalest of the user who would have most, with the newcomer counted. */
static struct suspect *choose_victim(struct suspects *suspects, uint32_t new_uid)
{
	struct suspect *victim = suspects->each;
	struct shares shares = { 0 };

	shares_take(&shares, holder_of(new_uid, ""));
	for (struct suspect *suspect = suspects->each; suspect < END(suspects); suspect++)
		shares_take(&shares, holder_of(suspect->uid, ""));
	for (struct suspect *suspect = suspects->each; suspect < END(suspects); suspect++)
		if (shares_prefer_to_drop(&shares, holder_of(suspect->uid, ""),
					  holder_of(victim->uid, ""),
					  suspect->asked_ns < victim->asked_ns))
			victim = suspect;
	return victim;
}

bool suspects_add(struct suspects *suspects, const struct suspect *suspect)
{
	struct suspect *known = find(suspects, suspect->aim);

	if (known)
		*known = known->asked_ns > suspect->asked_ns ? *known : *suspect;
	else if (suspects->count < AIMS_MAX)
		suspects->each[suspects->count++] = *suspect;
	else
		*choose_victim(suspects, suspect->uid) = *suspect;
	return !known;
}

void suspects_remove(struct suspects *suspects, uint64_t aim)
{
	struct suspect *suspect = find(suspects, aim);

	if (suspect)
		*suspect = suspects->each[--suspects->count];
}

void suspects_count_capture(struct suspects *suspects, const struct capture *capture)
{
	for (enum reach reach = REACH_THREAD; suspects->count > 0 && reach <= REACH_PROGRAM;
	     reach++) {
		uint64_t aim = aim_of(&capture->task, reach);

		for (struct suspect *suspect = suspects->each; suspect < END(suspects); suspect++) {
			if ((suspect->aim & ~AIM_ARITHMETIC) == aim) {
				suspect->captures++;
				suspect->seen = true;
			}
		}
	}
}

/* The next higher uid, and after the highest the lowest. */
static void pass_turn(struct suspects *suspects, uint64_t cost_ns)
{
	uint32_t first = suspects->turn_uid + 1, nearest = UINT32_MAX;

	for (struct suspect *suspect = suspects->each; suspect < END(suspects); suspect++)
		nearest = MIN(nearest, suspect->uid - first);
	suspects->turn_uid = first + nearest;
	suspects->turn_ends_cost_ns = cost_ns + TURN_COST_NS;
}

void suspects_update(struct suspects *suspects, bool was_aiming, uint64_t cost_ns, uint64_t now_ns)
{
	for (size_t i = suspects->count; i-- > 0;) {
		struct suspect *suspect = &suspects->each[i];
		uint64_t since_ns = MAX(suspects->updated_ns, suspect->asked_ns);

		if (was_aiming && suspect->uid == suspects->turn_uid && now_ns > since_ns)
			suspect->aimed_ns += now_ns - since_ns;
		if (suspect->captures >= SUSPECT_CAPTURES ||
		    suspect->aimed_ns >= SUSPECT_PATIENCE_NS ||
		    now_ns >= suspect->asked_ns + SUSPECT_LIFE_NS)
			suspects_remove(suspects, suspect->aim);
	}
	suspects->updated_ns = MAX(suspects->updated_ns, now_ns);
	if (cost_ns >= suspects->turn_ends_cost_ns || !has_user(suspects, suspects->turn_uid))
		pass_turn(suspects, cost_ns);
}

size_t suspects_aims(const struct suspects *suspects, uint64_t ret[AIMS_MAX])
{
	size_t count = 0;

	for (const struct suspect *suspect = suspects->each; suspect < END(suspects); suspect++)
		if (suspect->uid == suspects->turn_uid)
			ret[count++] = suspect->aim;
	return count;
}

size_t suspects_take_unseen(struct suspects *suspects, struct suspect ret[AIMS_MAX])
{
	size_t count = 0;

	for (struct suspect *suspect = suspects->each; suspect < END(suspects); suspect++) {
		if (suspect->uid != suspects->turn_uid)
			continue;
		if (!suspect->seen)
			ret[count++] = *suspect;
		suspect->seen = false;
	}
	return count;
}

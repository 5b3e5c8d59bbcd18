#include "collectors/counters/plan/turns.h"

/* Each end of a job is misjudged by at most a round, so a job of 5 s is within a tenth. */
#define ROUND_NS (250 * NS_PER_MS)
/* Of a quick round, for one of the turns that hold no FLOP event. */
#define OTHERS_SHARE 0.2

/* Fills one turn after another. */
struct packer {
	unsigned room; /* General counters for each turn. */
	unsigned used; /* In the last one. */
	unsigned turn_count;
};

static unsigned counter_limit(const struct event_plan *plan, const struct planned_pmu *pmu)
{
	if (plan->max_counters)
		return plan->max_counters;
	return pmu->general > pmu->reserved ? pmu->general - pmu->reserved : 1;
}

static bool competes(const struct planned_counter *counter, unsigned pmu)
{
	return counter->pmu == pmu && counter->cost > 0 && !counter->veto;
}

/* Gives a turn to each counter of FLOPs, or to each of the others. */
static void pack(struct event_plan *plan, unsigned pmu, bool flops, struct packer *packer)
{
	for (size_t i = 0; i < plan->counter_count; i++) {
		struct planned_counter *counter = &plan->counters[i];

		if (!competes(counter, pmu) || counter->counts_flops != flops)
			continue;
		if (packer->turn_count == 0 || packer->used + counter->cost > packer->room) {
			packer->turn_count++;
			packer->used = 0;
		}
		packer->used += counter->cost;
		counter->turn = (int)packer->turn_count - 1;
	}
}

static void keep_always_on(struct event_plan *plan, unsigned pmu, bool only_flops)
{
	for (size_t i = 0; i < plan->counter_count; i++) {
		struct planned_counter *counter = &plan->counters[i];

		if (counter->pmu == pmu && (counter->counts_flops || !only_flops))
			counter->turn = TURN_ALWAYS;
	}
}

static unsigned largest_other_cost(const struct event_plan *plan, unsigned pmu)
{
	unsigned largest = 0;

	for (size_t i = 0; i < plan->counter_count; i++) {
		if (competes(&plan->counters[i], pmu) && !plan->counters[i].counts_flops)
			largest = MAX(largest, plan->counters[i].cost);
	}
	return largest;
}

/* Small groups alone would limit nothing: the kernel runs as many groups at once as fit. */
static void take_turns_on(struct event_plan *plan, unsigned index)
{
	struct planned_pmu *pmu = &plan->pmus[index];
	struct packer packer = { .room = counter_limit(plan, pmu) };

	keep_always_on(plan, index, false);
	pack(plan, index, true, &packer);
	if (packer.turn_count == 1 &&
	    packer.used + largest_other_cost(plan, index) <= packer.room) {
		keep_always_on(plan, index, true);
		packer = (struct packer){ .room = packer.room - packer.used };
	}
	pmu->flop_turn_count = packer.turn_count;
	pack(plan, index, false, &packer);
	pmu->turn_count = MAX(packer.turn_count, 1);
	if (pmu->turn_count == 1) {
		keep_always_on(plan, index, false);
		pmu->flop_turn_count = 0;
	}
}

bool plan_take_turns(struct event_plan *plan)
{
	bool changed = false;

	for (size_t i = 0; i < plan->counter_count; i++) {
		struct planned_counter *counter = &plan->counters[i];

		if (plan->max_counters && counter->cost > plan->max_counters)
			counter->veto = ERROR_OVER_LIMIT;
		counter->previous_turn = counter->turn;
	}
	for (unsigned i = 0; i < plan->core_pmu_count; i++)
		take_turns_on(plan, i);
	for (size_t i = 0; i < plan->counter_count; i++)
		changed |= plan->counters[i].turn != plan->counters[i].previous_turn;
	return changed;
}

static unsigned other_turn_count(const struct planned_pmu *pmu)
{
	return pmu->turn_count - pmu->flop_turn_count;
}

/* How much of a quick round a turn lasts. */
static double share_of_round(const struct planned_pmu *pmu, int turn)
{
	if ((unsigned)turn >= pmu->flop_turn_count)
		return OTHERS_SHARE;
	return (other_turn_count(pmu) ? 1 - OTHERS_SHARE : 1) / pmu->flop_turn_count;
}

double turn_share(const struct event_plan *plan, const struct planned_counter *counter)
{
	const struct planned_pmu *pmu = &plan->pmus[counter->pmu];

	if (counter->turn == TURN_ALWAYS)
		return 1;
	if (pmu->flop_turn_count == 0)
		return 1.0 / pmu->turn_count;
	if ((unsigned)counter->turn < pmu->flop_turn_count)
		return share_of_round(pmu, counter->turn);
	return OTHERS_SHARE / other_turn_count(pmu);
}

static unsigned deal(struct deck *deck, unsigned size, unsigned short seed[static 3])
{
	if (deck->dealt == 0 || deck->dealt >= size)
		*deck = (struct deck){ .first = (unsigned)(erand48(seed) * size) };
	return (deck->first + deck->dealt++) % size;
}

void rota_advance(struct rota *rota, const struct planned_pmu *pmu, uint64_t now_ns)
{
	if (pmu->flop_turn_count == 0) {
		rota->turn = (int)deal(&rota->round, pmu->turn_count, rota->seed);
		rota->ends_ns = TURN_ENDS_WITH_INTERVAL;
		return;
	}

	/* A round is every turn of FLOPs, and one of the others. */
	unsigned others = other_turn_count(pmu);
	unsigned turn = deal(&rota->round, pmu->flop_turn_count + (others > 0), rota->seed);
	if (others > 0 && turn == pmu->flop_turn_count)
		turn += deal(&rota->others, others, rota->seed);
	rota->turn = (int)turn;
	rota->ends_ns = now_ns + (uint64_t)(ROUND_NS * share_of_round(pmu, rota->turn));
}

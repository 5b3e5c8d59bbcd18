/* Shares a PMU's counters between more events than fit on it. Pure.
 *
 * FLOPs are the headline figure, so they come first. Where they fit with room to spare, as on Zen 4
 * with four counters, they are always on, and the other events take turns of one interval on the
 * rest. Where they do not, as on Skylake-X with eight events for two counters, a turn of a whole
 * second would miss a short job, or meet a loop always in the same phase. The turns are then quick:
 * every FLOP event has one in each round of a quarter of a second. Each round starts at a turn
 * chosen by chance. */
#pragma once

#include "collectors/counters/plan/plan.h"

#define TURN_ENDS_WITH_INTERVAL UINT64_MAX

/* Deals each of a number of turns once in every round. */
struct deck {
	unsigned first;
	unsigned dealt;
};

/* Whose turn it is on one PMU, on all of its CPUs. Starts as all zeros but for the seed. */
struct rota {
	int turn;
	uint64_t ends_ns; /* Or TURN_ENDS_WITH_INTERVAL. */
	struct deck round;
	struct deck others; /* In quick rounds: the turns that hold no FLOP event. */
	unsigned short seed[3];
};

/* Puts the counters that have no veto into turns, so that no more general ones than the limit
 * are in use at a time. Returns whether any counter's turn has changed. */
bool plan_take_turns(struct event_plan *plan);

/* The share of all time in which it is this counter's turn. */
double turn_share(const struct event_plan *plan, const struct planned_counter *counter);

/* Moves on to the next turn, which starts now. */
void rota_advance(struct rota *rota, const struct planned_pmu *pmu, uint64_t now_ns);

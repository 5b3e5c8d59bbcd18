#include "collectors/inspect/flow.h"

/* x86 cannot be decoded backwards, but decoding that starts at a wrong byte falls into step with
 * the real code within a few instructions. So walk forwards from well before the pointer, and
 * believe the first walk that lands exactly on it. */
#define LOOK_BACK 64

/* visited[] marks where earlier walks have been. They all failed, so one that joins them will. */
static enum arrival walk(const struct decoder *decoder, const struct capture *capture, int at,
			 bool visited[], int *ret_at)
{
	bool is_target = false;
	struct step step;

	for (; at < 0 && !visited[-at]; at += step.length) {
		visited[-at] = true;
		if (!decoder->step(capture, at, &step))
			break;
		if (at + step.length == 0) {
			if (!step.falls_through)
				return ARRIVAL_BRANCH;
			*ret_at = at;
			return is_target ? ARRIVAL_EITHER : ARRIVAL_STRAIGHT;
		}
		is_target |= step.has_target && step.target == 0;
	}
	return ARRIVAL_UNKNOWN;
}

enum arrival flow_look_back(const struct decoder *decoder, const struct capture *capture,
			    int *ret_at)
{
	bool visited[LOOK_BACK + 1] = { false };
	enum arrival arrival = ARRIVAL_UNKNOWN;
	int distance = MIN(capture->code.before, LOOK_BACK);

	for (distance -= distance % decoder->alignment;
	     arrival == ARRIVAL_UNKNOWN && distance >= decoder->run_up;
	     distance -= decoder->alignment)
		arrival = walk(decoder, capture, -distance, visited, ret_at);
	return arrival;
}

enum arrival flow_look_ahead(const struct decoder *decoder, const struct capture *capture,
			     enum arrival arrival)
{
	bool in_line = true;
	struct step step;

	for (int at = 0; decoder->step(capture, at, &step); at += step.length) {
		/* Past a jump or return, a branch back is a side path that rejoins, not a loop. */
		if (step.has_target && step.target == 0)
			return in_line ? ARRIVAL_BRANCH : ARRIVAL_EITHER;
		in_line &= step.falls_through;
	}
	return arrival;
}

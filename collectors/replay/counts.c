/* The parts of replay that are the same on every architecture. */
#include <vecmond/replay.h>

const char *replay_outcome_name(enum replay_outcome outcome)
{
	static const char *const names[REPLAY_OUTCOME_COUNT] = {
		[REPLAY_COUNTED] = "counted",	    [REPLAY_UNSUPPORTED] = "unsupported",
		[REPLAY_UNREADABLE] = "unreadable", [REPLAY_SYSTEM_CALL] = "system-call",
		[REPLAY_LEFT_CALL] = "left-call",   [REPLAY_UNKNOWN_BRANCH] = "unknown-branch",
		[REPLAY_NO_MATCH] = "no-match",	    [REPLAY_AMBIGUOUS] = "ambiguous",
		[REPLAY_DISAGREED] = "disagreed",   [REPLAY_TOO_COSTLY] = "too-costly",
	};

	return names[outcome];
}

uint64_t replay_flops(const struct replay_counts *counts)
{
	uint64_t flops = 0;

	for (int class = 0; class < REPLAY_CLASSES; class ++)
		for (int element = 0; element < ELEMENT_COUNT; element++)
			flops += counts->lanes[class][element] * (class == CLASS_FP_FMA ? 2 : 1);
	return flops;
}

void replay_counts_add(struct replay_counts *sum, const struct replay_counts *counts,
		       uint64_t times)
{
	for (int class = 0; class < REPLAY_CLASSES; class ++)
		for (int element = 0; element < ELEMENT_COUNT; element++)
			sum->lanes[class][element] += counts->lanes[class][element] * times;
	sum->instructions += counts->instructions * times;
	sum->bytes += counts->bytes * times;
}

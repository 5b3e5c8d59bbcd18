#include "tests/unit/daemon/profiles/loop_rig.h"

#define PASSES 100000
#define INSTRUCTIONS 7

struct replay_loop rig_axpy(void)
{
	return (struct replay_loop){
		.found = true,
		.passes = PASSES,
		.entries = PASSES / 1000,
		.counts = { .lanes[CLASS_FP_FMA][ELEMENT_F64] = PASSES,
			    .instructions = (uint64_t)INSTRUCTIONS * PASSES },
		.work = { [WORK_ADDED] = 8,
			  [WORK_MULTIPLIED] = 8,
			  [WORK_LOADED] = 16,
			  [WORK_STORED] = 8,
			  [WORK_STREAMED] = 16 },
		.lane_bytes = 8,
		.lanes = 1,
		.fresh_bytes = (uint64_t)16 * PASSES,
		.reach_bytes = 16000,
	};
}

struct loop_notes rig_notes(struct replay_loop loop, double cycles)
{
	static const struct core_speeds speeds = { 3,
						   { 32 << 10, 1 << 20, 16 << 20 },
						   { 0, 96, 36, 12 } };

	loop.fresh_bytes = MIN(loop.fresh_bytes, loop.reach_bytes);

	const struct replay_result result = { .total = loop.counts, .loop = loop };
	double ns = cycles * (double)loop.passes / speeds.cycles_per_ns;

	return loop_notes_of(&result, loop.address, (uint64_t)ns, &speeds);
}

#include "collectors/replay/x86/tally.h"

void tally_block(struct replay_counts *sum, const struct block *block, unsigned gap)
{
	uint64_t runs = block->runs_kept[gap];

	if (runs == 0)
		return;
	sum->instructions += runs * block->count;
	for (const struct op *op = block->ops; op < block->end; op++) {
		sum->bytes += runs * op->bytes;
		if (op->lanes)
			sum->lanes[op->class][op->element] +=
				runs * op->lanes - op->varying_kept[gap];
		else
			sum->bytes += op->varying_kept[gap];
	}
}

void tally_gap(const struct code *code, unsigned gap, struct replay_counts *ret)
{
	*ret = (struct replay_counts){ 0 };
	for (size_t i = 0; i < code->block_count; i++)
		tally_block(ret, &code->blocks[i], gap);
}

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

static void tally_function(const struct code *code, unsigned function, struct replay_part *ret)
{
	uint64_t most = 0;

	*ret = (struct replay_part){ 0 };
	for (const struct block *block = code->blocks; block < code->blocks + code->block_count;
	     block++) {
		if (block->function != function)
			continue;
		for (unsigned gap = 0; gap < GAPS; gap++)
			tally_block(&ret->counts, block, gap);
		if (block_instructions_kept(block) > most) {
			most = block_instructions_kept(block);
			ret->address = block->address;
		}
	}
}

void tally_parts(const struct code *code, struct replay_result *result)
{
	uint64_t instructions[CODE_BLOCKS + 1] = { 0 };

	for (size_t i = 0; i < code->block_count; i++)
		instructions[code->blocks[i].function] += block_instructions_kept(&code->blocks[i]);
	for (result->part_count = 0; result->part_count < REPLAY_PARTS_MAX; result->part_count++) {
		unsigned busiest = 0;

		for (unsigned function = 1; function <= code->function_count; function++)
			if (instructions[function] > instructions[busiest])
				busiest = function;
		if (busiest == 0)
			break;
		tally_function(code, busiest, &result->parts[result->part_count]);
		instructions[busiest] = 0;
	}
}

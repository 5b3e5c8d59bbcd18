#include "collectors/replay/x86/code.h"

void code_open(struct code *code, const struct replay_request *request)
{
	code->samples = request->samples;
	code->following = FOLLOW_NONE;
	code->visits_memory = request->describe_loop;
	code->op_count = 0;
	code->block_count = 0;
	memset(code->slots, 0, sizeof(code->slots));
}

/* The slot of the block at an address, or the empty one where it belongs. */
static uint16_t *slot_of(struct code *code, uint64_t address)
{
	size_t at = address * UINT64_C(0x9e3779b97f4a7c15) >> 40;

	for (;; at++) {
		uint16_t *slot = &code->slots[at % CODE_SLOTS];

		if (!*slot || code->blocks[*slot - 1].address == address)
			return slot;
	}
}

static bool begins_block(struct code *code, uint64_t address)
{
	for (size_t i = 0; i < REPLAY_SAMPLES; i++)
		if (code->samples[i].address == address)
			return true;
	return *slot_of(code, address);
}

/* Most flags are overwritten before anything reads them. */
static void drop_dead_flags(const struct block *block)
{
	bool may_be_read = true;

	for (struct op *op = block->end; op-- > block->ops;) {
		op->flags_wanted &= may_be_read;
		if (op->flags == FLAGS_SET && op->kind >= OP_ADD && op->kind <= OP_XOR)
			may_be_read = false;
		may_be_read |= op->reads_flags;
	}
}

static struct block *add_block(struct code *code, struct block block)
{
	struct block *added = &code->blocks[code->block_count++];

	*added = block;
	added->count = block.end - block.ops;
	*slot_of(code, block.address) = code->block_count;
	drop_dead_flags(added);
	steering_choose_new(code, added);
	return added;
}

static void decode_block(struct code *code, struct memory *memory, struct block *block)
{
	uint8_t bytes[256];
	size_t size = 0;
	size_t at = 0;

	do {
		if (at + ZYDIS_MAX_INSTRUCTION_LENGTH > size) {
			/* Do not ask for the next page before it is needed. */
			size_t in_page =
				REPLAY_PAGE_BYTES - block->next_address % REPLAY_PAGE_BYTES;

			size = MIN(sizeof(bytes), MAX(in_page, ZYDIS_MAX_INSTRUCTION_LENGTH));
			size = memory_read_process(memory, block->next_address, size, bytes);
			at = 0;
		}
		block->flow = op_decode(&code->decoder, bytes + at, size - at, block->next_address,
					block->end);
		at += block->end->length;
		block->next_address += block->end->length;
		block->end++;
	} while (block->flow.ending == ENDS_NEXT && block->end - block->ops < BLOCK_OPS_MAX &&
		 !begins_block(code, block->next_address));
	code->op_count += block->end - block->ops;
}

/* Code that runs into a loop ends with a branch into its own middle. The loop is made a block of
 * its own now, so that it is not decoded twice. */
static void split_off_loop(struct code *code, struct block *block)
{
	uint64_t address = block->address;
	struct op *op = block->ops;

	if (block->flow.ending != ENDS_BRANCH || block->flow.target <= address)
		return;
	while (op < block->end && address < block->flow.target)
		address += op++->length;
	if (op == block->end || address != block->flow.target)
		return;

	struct block loop = *block;

	loop.address = address;
	loop.ops = op;
	add_block(code, loop);
	block->end = op;
	block->next_address = address;
	block->flow = (struct flow){ .ending = ENDS_NEXT };
}

struct block *code_block(struct code *code, struct memory *memory, uint64_t address)
{
	uint16_t number = *slot_of(code, address);

	if (number)
		return &code->blocks[number - 1];
	if (code->block_count + 2 > CODE_BLOCKS || code->op_count + BLOCK_OPS_MAX > CODE_OPS)
		return NULL;

	struct block block = { .address = address,
			       .next_address = address,
			       .ops = &code->ops[code->op_count],
			       .end = &code->ops[code->op_count] };

	decode_block(code, memory, &block);
	split_off_loop(code, &block);
	return add_block(code, block);
}

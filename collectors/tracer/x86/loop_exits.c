#include "collectors/tracer/x86/loop_exits.h"

#include "collectors/tracer/x86/remote.h"

#include <Zydis/Zydis.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#define NODES_MAX 768
#define NO_NODE (-1)

/* Where a thread is. A stack pointer of 0 is unknown. */
struct place {
	uint64_t address;
	uint64_t sp;
	uint64_t bp;
};

/* The instructions that can follow the first, nearest first. */
struct graph {
	pid_t tid;
	struct node {
		struct place place;
		int next[2];
		bool anchor; /* It is the first, or where a function returns to. */
	} nodes[NODES_MAX];
	int count;
};

typedef bool node_set[NODES_MAX];

static int node_at(struct graph *graph, struct place place, bool anchor)
{
	for (int i = 0; i < graph->count; i++)
		if (graph->nodes[i].place.address == place.address)
			return i;
	if (graph->count == NODES_MAX || place.address == 0)
		return NO_NODE;
	graph->nodes[graph->count] = (struct node){ place, { NO_NODE, NO_NODE }, anchor };
	return graph->count++;
}

static uint64_t pop(pid_t tid, struct place *place)
{
	uint64_t word = 0;

	if (remote_read(tid, place->sp, &word, sizeof(word)) > 0)
		place->sp += sizeof(word);
	return word;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

/* What prologues and epilogues do to the stack pointer. */
static uint64_t new_sp(ZydisMnemonic mnemonic, const ZydisDecodedOperand *from, struct place place)
{
	if (place.sp && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	    mnemonic == ZYDIS_MNEMONIC_ADD)
		return place.sp + from->imm.value.s;
	if (place.sp && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	    mnemonic == ZYDIS_MNEMONIC_SUB)
		return place.sp - from->imm.value.s;
	if (mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.base == ZYDIS_REGISTER_RBP)
		return place.bp + from->mem.disp.value;
	return mnemonic == ZYDIS_MNEMONIC_MOV && is_register(from, ZYDIS_REGISTER_RBP) ? place.bp
										       : 0;
}

static void move_stack(pid_t tid, ZydisMnemonic mnemonic, const ZydisDecodedOperand operands[],
		       struct place *place)
{
	if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		place->sp = place->bp;
		place->bp = pop(tid, place);
	} else if (mnemonic == ZYDIS_MNEMONIC_POP) {
		uint64_t word = pop(tid, place);

		place->bp = is_register(&operands[0], ZYDIS_REGISTER_RBP) ? word : place->bp;
	} else if (mnemonic == ZYDIS_MNEMONIC_PUSH) {
		place->sp -= place->sp ? sizeof(uint64_t) : 0;
	} else if (is_register(&operands[0], ZYDIS_REGISTER_RSP) &&
		   operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
		place->sp = new_sp(mnemonic, &operands[1], *place);
	}
}

static void expand(struct graph *graph, const ZydisDecoder *decoder, struct node *node)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = { 0 };
	uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];
	ZydisDecodedInstruction decoded;
	struct place place = node->place;

	size_t size = remote_read(graph->tid, place.address, code, sizeof(code));
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder, code, size, &decoded, operands)))
		return;

	ZydisInstructionCategory category = decoded.meta.category;

	if (category == ZYDIS_CATEGORY_RET) {
		place.address = pop(graph->tid, &place);
		node->next[0] = node_at(graph, place, true);
		return;
	}
	place.address += decoded.length;
	move_stack(graph->tid, decoded.mnemonic, operands, &place);
	if (category != ZYDIS_CATEGORY_UNCOND_BR && decoded.mnemonic != ZYDIS_MNEMONIC_UD2)
		node->next[0] = node_at(graph, place, false);
	if (category != ZYDIS_CATEGORY_CALL && decoded.raw.imm[0].is_relative) {
		place.address += decoded.raw.imm[0].value.s;
		node->next[1] = node_at(graph, place, false);
	}
}

/* For each node that can be reached from the anchor, finds the one before it on the shortest way.
 */
static void find_ways(const struct graph *graph, int anchor, int before[static NODES_MAX])
{
	int queue[NODES_MAX + 1] = { anchor };

	memset(before, NO_NODE, NODES_MAX * sizeof(*before));
	for (int head = 0, tail = 1; head < tail; head++)
		for (int side = 0; side < 2; side++) {
			int next = graph->nodes[queue[head]].next[side];

			if (next != NO_NODE && before[next] == NO_NODE) {
				before[next] = queue[head];
				queue[tail++] = next;
			}
		}
}

/* The nodes on any way from the anchor back to it. */
static void find_whole_loop(const struct graph *graph, int anchor, const int before[],
			    node_set whole)
{
	whole[anchor] = true;
	for (bool grew = true; grew;) {
		grew = false;
		for (int i = graph->count; i-- > 0;) {
			const int *next = graph->nodes[i].next;

			if (!whole[i] && before[i] != NO_NODE &&
			    ((next[0] != NO_NODE && whole[next[0]]) ||
			     (next[1] != NO_NODE && whole[next[1]])))
				whole[i] = grew = true;
		}
	}
}

/* Adds the nodes that follow the body and lie outside `known`, and adds them to that too. */
static void add_exits(const struct graph *graph, const node_set body, node_set known,
		      struct loop_exits *exits)
{
	for (int i = 0; i < graph->count; i++)
		for (int side = 0; body[i] && side < 2; side++) {
			int next = graph->nodes[i].next[side];

			if (next == NO_NODE || known[next] || exits->count == LOOP_EXITS_MAX)
				continue;
			known[next] = true;
			exits->each[exits->count++] = graph->nodes[next].place.address;
		}
}

static void try_anchor(const struct graph *graph, int anchor,
		       struct loop_exits exits[static LOOP_EXTENT_COUNT])
{
	node_set whole = { 0 }, shortest = { 0 }, known;
	struct loop_exits *innermost = &exits[LOOP_INNERMOST];
	int before[NODES_MAX];

	find_ways(graph, anchor, before);
	if (before[anchor] == NO_NODE)
		return;
	find_whole_loop(graph, anchor, before, whole);
	memcpy(known, whole, sizeof(known));
	exits[LOOP_OUTERMOST].count = 0;
	add_exits(graph, whole, known, &exits[LOOP_OUTERMOST]);
	if (innermost->count > 0)
		return;

	/* Ways out for good come before those that may lead back. */
	for (int i = anchor; !shortest[i]; i = before[i])
		shortest[i] = true;
	memcpy(known, whole, sizeof(known));
	add_exits(graph, shortest, known, innermost);
	for (int i = 0; i < graph->count; i++)
		known[i] = shortest[i] || !whole[i];
	add_exits(graph, shortest, known, innermost);
}

void loop_exits_find(pid_t tid, struct loop_exits ret[static LOOP_EXTENT_COUNT])
{
	CLEANUP(freep) struct graph *graph = calloc(1, sizeof(*graph));
	struct user_regs_struct registers;
	ZydisDecoder decoder;

	ret[LOOP_INNERMOST].count = ret[LOOP_OUTERMOST].count = 0;
	if (!graph || ptrace(PTRACE_GETREGS, tid, NULL, &registers) < 0)
		return;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	graph->tid = tid;
	node_at(graph, (struct place){ registers.rip, registers.rsp, registers.rbp }, true);
	for (int i = 0; i < graph->count; i++)
		expand(graph, &decoder, &graph->nodes[i]);
	for (int i = 0; i < graph->count; i++)
		if (graph->nodes[i].anchor)
			try_anchor(graph, i, ret);
}

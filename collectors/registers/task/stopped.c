#include <stdint.h>
#include <sys/uio.h>

static int read_memory(void *tid, void *target, size_t size, uint64_t address)
{
	struct iovec local = { target, size }, remote = { (void *)(uintptr_t)address, size };

	return process_vm_readv(*(pid_t *)tid, &local, 1, &remote, 1, 0) == (ssize_t)size ? 0 : -1;
}

#define PYTHON_READ read_memory

#include "collectors/registers/task/native.h"
#include "collectors/registers/task/stack_extent.h"
#include "collectors/registers/task/stopped.h"
#include "collectors/registers/task/x86_operands.h"

#include <string.h>

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(STACK_COPY_BYTES == CAPTURE_STACK_BYTES, "every back end copies as much");

void stopped_read_operands(struct capture *capture)
{
	pid_t tid = (pid_t)capture->task.tid;
	struct general_registers registers;
	struct operand_walk walk = { 0 };

	capture->memory.count = 0;
	if (capture->isa != ISA_X86_64 || native_read_general(tid, &registers) < 0)
		return;

	memcpy(walk.code, capture->code.bytes + CAPTURE_CODE_BEFORE, CAPTURE_CODE_AFTER);
	operand_walk_begin(&walk, (const __u64 *)registers.dwarf, registers.address,
			   capture->code.after);
	while (capture->memory.count < MEMORY_OPERANDS_MAX && operand_walk_step(&walk)) {
		struct memory_operand *operand = &capture->memory.each[capture->memory.count];

		operand->address = walk.found_address;
		operand->at = walk.found_at;
		operand->size = walk.found_size;
		if (operand->size > 0 &&
		    read_memory(&tid, operand->bytes, operand->size, walk.found_address) == 0)
			capture->memory.count++;
	}
}

/* One call reads up to the first page that is missing, which is where a stack ends. */
int stopped_read_stack(pid_t tid, const struct python_layout *python, struct stack_copy *ret)
{
	struct captured_stack *stack = &ret->stack;
	struct general_registers registers;

	int r = native_read_general(tid, &registers);
	if (r < 0)
		return r;

	memcpy(stack->general, registers.dwarf, sizeof(stack->general));
	stack->address = registers.address;
	stack->start = registers.stack_pointer - STACK_RED_ZONE;
	stack->bytes = ret->bytes;

	size_t size = stack_extent(stack->start, 0, registers.thread_pointer);
	struct iovec local = { ret->bytes, size };
	struct iovec remote = { (void *)(uintptr_t)stack->start, size };
	ssize_t copied = process_vm_readv(tid, &local, 1, &remote, 1, 0);

	stack->size = MAX(copied, 0);
	python_read_chain(&tid, python, registers.thread_pointer, &stack->python);
	return 0;
}

#include "collectors/replay/x86/outside.h"

#define PASSED_MAX 8

/* From the kernel's syscall_64.tbl and linux/futex.h. */
#define SYSTEM_CALL_FUTEX 202
#define FUTEX_WAKE 1
#define FUTEX_PRIVATE 128

#define TIME_BYTES 16	      /* Of a timespec or a timeval. */
#define CLOCK_FRAME_BYTES 256 /* What the vDSO may have written on the stack. */
#define PLACE_R11 11
#define CALLER_SAVED_GENERALS 0x0fc7 /* RAX, RCX, RDX, RSI, RDI and R8 to R11. */

static const struct value probably_zero = { 0, DOUBT_PROBABLE };
static const struct value unknown = { 0, DOUBT_UNKNOWN };

static bool may_pass(struct machine *machine)
{
	return machine->outside_passed++ < PASSED_MAX;
}

uint8_t outside_read_counter(struct machine *machine)
{
	return may_pass(machine) ? DOUBT_PROBABLE : DOUBT_UNKNOWN;
}

bool outside_pass_system_call(struct machine *machine)
{
	struct value number = machine_get(machine, PLACE_RAX, 8);
	struct value operation = machine_get(machine, PLACE_RSI, 4);

	if ((number.doubt | operation.doubt) & DOUBT_NO_VALUE || number.bits != SYSTEM_CALL_FUTEX ||
	    ((uint32_t)operation.bits & ~FUTEX_PRIVATE) != FUTEX_WAKE || !may_pass(machine))
		return false;
	machine_put(machine, PLACE_RAX, 8, probably_zero);
	machine_put(machine, PLACE_RCX, 8, unknown);
	machine_put(machine, PLACE_R11, 8, unknown);
	return true;
}

/* A time that is stored elsewhere than on the stack is found there when its page is read. */
static void store_time(struct machine *machine, unsigned place)
{
	struct value address = machine_get(machine, place, 8);

	if (address.doubt & DOUBT_NO_VALUE ||
	    !memory_in_stack(&machine->memory, address.bits, TIME_BYTES))
		return;
	for (unsigned at = 0; at < TIME_BYTES; at += 8)
		memory_store(&machine->memory, address.bits + at, 8, probably_zero);
}

bool outside_pass_clock_call(struct machine *machine)
{
	if (!may_pass(machine))
		return false;
	store_time(machine, PLACE_RDI); /* For gettimeofday(), */
	store_time(machine, PLACE_RSI); /* and for clock_gettime(). */
	for (unsigned left = CALLER_SAVED_GENERALS; left; left &= left - 1)
		machine_put(machine, __builtin_ctz(left), 8, unknown);
	machine_put(machine, PLACE_RAX, 8, probably_zero);
	flags_set(&machine->flags, 0, DOUBT_UNKNOWN);
	memory_forget_stack(&machine->memory, machine->integers[PLACE_RSP] - CLOCK_FRAME_BYTES,
			    CLOCK_FRAME_BYTES, DOUBT_UNKNOWN);
	machine->integers[PLACE_RSP] += 8;
	return true;
}

/* Stacks laid out by hand, of a kernel without unwind data, a function that calls it, and the
 * thread's first function. */
#include "daemon/resolver/unwind/unwind.h"
#include "tests/unit/unit.h"

#define KERNEL 0x1000
#define CALLER 0x1100 /* Its frame is of 16 bytes, and it has two calls. */
#define AFTER_CALL (CALLER + 0x10)
#define AFTER_OLD_CALL (CALLER + 0x20)
#define FIRST 0x1200
#define AFTER_FIRST_CALL (FIRST + 0x10)
#define STACK 0x8000

static uint8_t text[0x300];
static uint64_t words[64];
static struct captured_stack stack = { .start = STACK,
				       .size = sizeof(words),
				       .bytes = (uint8_t *)words };
static struct unwind_rule callers_rule;
static struct native_stack found;

static bool holds(void *context, uint64_t address)
{
	(void)context;
	return address - KERNEL < sizeof(text);
}

static size_t read_text(void *context, uint64_t address, void *target, size_t size)
{
	if (!holds(context, address))
		return 0;
	size = MIN(size, KERNEL + sizeof(text) - address);
	memcpy(target, text + (address - KERNEL), size);
	return size;
}

static const struct unwind_rule *rule_at(void *context, uint64_t address)
{
	static const struct unwind_rule first = { .return_address.base = BASE_NONE };

	(void)context;
	return address >= FIRST ? &first : address >= CALLER ? &callers_rule : NULL;
}

static void set_up(enum isa isa, const void *kernel, size_t size)
{
	static const uint64_t returns[] = { AFTER_CALL, AFTER_OLD_CALL, AFTER_FIRST_CALL };
	bool arm = isa == ISA_ARM64;

	memcpy(text, kernel, size);
	for (size_t i = 0; i < ARRAY_LEN(returns); i++)
		text[returns[i] - KERNEL - (arm ? 1 : 5)] = arm ? 0x94 : 0xe8;
	callers_rule =
		(struct unwind_rule){ .cfa = { .base = arm ? ARM64_SP : X86_RSP, .offset = 16 },
				      .return_address = { BASE_CFA, true, 0, -8 } };
	memset(words, 0, sizeof(words));
	stack.general[arm ? ARM64_SP : X86_RSP] = STACK;
}

static void unwind_from(enum isa isa, uint64_t address)
{
	stack.address = address;
	unwind(isa, &stack, &(struct code_source){ holds, read_text, rule_at, NULL }, &found);
}

static void assert_true_stack(bool searched)
{
	ck_assert(found.complete);
	ck_assert_uint_eq(found.count, 3);
	ck_assert_uint_eq(found.frames[1].address, AFTER_CALL - 1);
	ck_assert(!found.frames[0].guessed && found.frames[1].guessed);
	ck_assert(found.frames[2].guessed == searched);
}

/* What an earlier call left behind leads to the first function too. */
static void put_chain(size_t slot, uint64_t return_address)
{
	words[slot] = htole64(return_address);
	words[slot + 2] = htole64(AFTER_FIRST_CALL);
}

START_TEST(x86_kernel_is_left_by_its_epilogue_and_not_by_a_stale_address)
{
	/* push rbx; mov rbx, rsp; sub rsp, 64; and rsp, -32; 1: dec ecx; jnz 1b; mov rsp, rbx;
	 * pop rbx; ret */
	static const char code[] = "\x53\x48\x89\xe3\x48\x83\xec\x40\x48\x83\xe4\xe0"
				   "\xff\xc9\x75\xfc\x48\x89\xdc\x5b\xc3";

#ifndef __x86_64__
	return unit_skip("x86 code is decoded only on x86-64");
#endif
	set_up(ISA_X86_64, code, sizeof(code));
	put_chain(2, AFTER_OLD_CALL);
	put_chain(13, AFTER_CALL);
	stack.general[3] = STACK + 12 * 8;
	unwind_from(ISA_X86_64, KERNEL + 12);
	assert_true_stack(false);

	stack.general[X86_RSP] = STACK + 13 * 8;
	unwind_from(ISA_X86_64, KERNEL);
	assert_true_stack(false);
}
END_TEST

START_TEST(arm64_kernel_is_left_by_its_epilogue)
{
	const uint32_t code[] = {
		htole32(0xa9be7bfd), /* stp x29, x30, [sp, #-32]! */
		htole32(0xd10103ff), /* sub sp, sp, #64 */
		htole32(0xb5000060), /* 1: cbnz x0, 3f */
		htole32(0x54ffffe1), /* b.ne 1b */
		htole32(0x14000002), /* b 2f */
		htole32(0xd4200000), /* 3: brk #0 */
		htole32(0x910103ff), /* 2: add sp, sp, #64 */
		htole32(0xa8c27bfd), /* ldp x29, x30, [sp], #32 */
		htole32(0xd65f03c0), /* ret */
	};

	set_up(ISA_ARM64, code, sizeof(code));
	put_chain(2, AFTER_OLD_CALL);
	words[9] = htole64(AFTER_CALL | UINT64_C(0x2a) << 48); /* Signed. */
	words[13] = htole64(AFTER_FIRST_CALL);
	unwind_from(ISA_ARM64, KERNEL + 8);
	assert_true_stack(false);

	words[9] = 0;
	stack.general[ARM64_SP] = STACK + 12 * 8;
	stack.general[ARM64_LR] = AFTER_CALL;
	unwind_from(ISA_ARM64, KERNEL);
	assert_true_stack(false);
}
END_TEST

START_TEST(all_that_follows_a_search_is_guessed)
{
	set_up(ISA_X86_64, "\xff\xe0", 2); /* jmp rax */
	words[1] = htole64(AFTER_CALL + 1);
	words[2] = htole64(AFTER_OLD_CALL); /* It leads nowhere. */
	put_chain(8, AFTER_CALL);
	unwind_from(ISA_X86_64, KERNEL);
	assert_true_stack(true);

	text[0] = 0xeb; /* jmp . */
	text[1] = 0xfe;
	unwind_from(ISA_X86_64, KERNEL);
	assert_true_stack(true);
}
END_TEST

START_TEST(stack_that_is_cut_or_endless_is_not_complete)
{
	set_up(ISA_X86_64, "\xeb\xfe", 2); /* jmp . */
	unwind_from(ISA_X86_64, KERNEL);
	ck_assert(!found.complete && found.count == 1);

	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		words[i] = htole64(AFTER_CALL);
	unwind_from(ISA_X86_64, CALLER);
	ck_assert(!found.complete && found.count == ARRAY_LEN(words) / 2 + 1);

	callers_rule.interrupted = true;
	callers_rule.cfa.offset = callers_rule.return_address.offset = 0;
	unwind_from(ISA_X86_64, CALLER);
	ck_assert(!found.complete && found.count == NATIVE_FRAMES_MAX);
}
END_TEST

UNIT_SUITE("unwind", x86_kernel_is_left_by_its_epilogue_and_not_by_a_stale_address,
	   arm64_kernel_is_left_by_its_epilogue, all_that_follows_a_search_is_guessed,
	   stack_that_is_cut_or_endless_is_not_complete)

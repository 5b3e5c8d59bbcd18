#include "tests/unit/collectors/inspect/scene.h"

struct lane_case {
	const char *code;
	unsigned lanes;
	unsigned nan;
};

/* Register 1 has every bit set, which is NaN in any type. The others are zero, and k1 is 0x3. */
static void check_lanes(const struct lane_case cases[], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		SCENE(scene, ISA_X86_64, cases[i].code);
		scene_fill(scene, 1, ELEMENT_F64, UINT64_MAX);
		scene->registers.masks[1] = 0x3;

		struct observation seen = scene_inspect(scene);
		ck_assert_msg(seen.lanes == cases[i].lanes && seen.nan.lanes == cases[i].nan,
			      "%s: NaN in %u of %u lanes", cases[i].code, seen.nan.lanes,
			      seen.lanes);
	}
}

#define CHECK_LANES(...)                                                                           \
	static const struct lane_case cases[] = { __VA_ARGS__ };                                   \
	check_lanes(cases, ARRAY_LEN(cases))

START_TEST(lanes_follow_type_width_and_mask)
{
	CHECK_LANES({ "ip: addps xmm2, xmm3", 8, 0 }, { "ip: addss xmm1, [rax]", 1, 1 },
		    { "ip: vmulpd ymm0, ymm1, [rax]", 4, 4 },
		    { "ip: vaddph zmm0, zmm1, zmm1", 32, 32 },
		    { "ip: vfmadd231ps zmm1, zmm2, zmm3", 16, 16 },
		    { "ip: vfmaddps ymm0, ymm2, ymm3, ymm1", 8, 8 },
		    { "ip: vmulps zmm0{k1}{z}, zmm1, zmm1", 2, 2 },
		    { "ip: vfmadd231pd zmm1{k1}, zmm2, zmm3", 2, 2 },
		    { "ip: vmulss xmm0{k2}, xmm1, xmm1", 0, 0 },
		    { "ip: vdpbf16ps zmm0{k1}, zmm1, zmm2", 4, 4 });
}
END_TEST

START_TEST(only_inputs_of_arithmetic_are_judged)
{
	CHECK_LANES({ "ip: andps xmm0, xmm1; movaps xmm2, xmm1; cmpltps xmm3, xmm1", 0, 0 },
		    { "ip: maxps xmm0, xmm1; paddd xmm2, xmm1; haddps xmm1, xmm1", 0, 0 },
		    { "ip: sqrtsd xmm1, xmm2", 1, 0 }, { "ip: vsqrtsd xmm0, xmm1, xmm2", 1, 0 },
		    { "ip: vaddps xmm1, xmm2, xmm3", 8, 0 },
		    { "ip: vaddps zmm1{k1}, zmm2, zmm3", 4, 0 });
}
END_TEST

START_TEST(window_skips_what_it_overwrites_and_ends_at_a_branch)
{
	CHECK_LANES({ "ip: andps xmm1, xmm0; mulps xmm1, xmm2", 4, 0 },
		    { "ip: vmovups ymm1, [rax]; vaddps xmm0, xmm1, xmm1", 0, 0 },
		    { "ip: vgatherdps ymm0, [rax+ymm2], ymm1; vsqrtps ymm0, ymm1", 0, 0 },
		    { "ip: kmovw k1, eax; vsqrtps zmm0{k1}, zmm1", 0, 0 },
		    { "ip: vcmpltps k1, zmm2, zmm3; vsqrtps zmm0{k1}, zmm1", 0, 0 },
		    { "ip: vzeroupper; vsqrtps ymm0, ymm1", 0, 0 },
		    { "ip: xrstor [rax]; sqrtps xmm0, xmm1", 0, 0 },
		    { "ip: jz .+40; sqrtps xmm0, xmm1", 0, 0 },
		    { "ip: call rax; sqrtps xmm0, xmm1", 0, 0 },
		    { "ip: .rept 7; inc eax; .endr; sqrtps xmm0, xmm1", 4, 4 },
		    { "ip: .rept 8; inc eax; .endr; sqrtps xmm0, xmm1", 0, 0 });
}
END_TEST

START_TEST(previous_instruction_is_judged_by_what_it_left)
{
	CHECK_LANES({ "mulps xmm1, [rax]; ip:", 4, 4 }, { "vaddpd ymm0, ymm2, ymm3; ip:", 12, 0 },
		    { "vmulps zmm1{k1}, zmm2, zmm3; ip:", 2, 2 },
		    /* On the path that skips it, a source may hold anything. */
		    { "jz ip; mulps xmm0, xmm1; ip:", 4, 0 },
		    { "mulps xmm0, xmm1; ip: ret; jmp ip", 4, 0 },
		    /* Had it run, its result would be NaN. */
		    { "mulps xmm0, xmm1; ip:", 0, 0 });
}
END_TEST

START_TEST(constants_do_not_dilute_a_loop_that_computes_only_nan)
{
	CHECK_LANES({ "mulsd xmm1, xmm2; ip: addsd xmm1, xmm3; mulsd xmm1, xmm4", 1, 1 },
		    { "ip: mulsd xmm1, xmm2; movsd xmm1, [rax]; addsd xmm1, xmm3", 2, 1 });
}
END_TEST

START_TEST(hits_say_their_type_and_place)
{
	SCENE(scene, ISA_X86_64, "ip: inc eax; addpd xmm0, xmm1; addps xmm2, xmm3");

	/* The low half of each lane would be NaN or subnormal as F32. */
	scene_fill(scene, 0, ELEMENT_F64, F64_ONE | F32_NAN);
	scene_fill(scene, 1, ELEMENT_F64, F64_ONE | F32_TINY);
	scene_fill(scene, 3, ELEMENT_F64, F32_INF);
	struct observation seen = scene_inspect(scene);
	ck_assert_uint_eq(seen.lanes, 12);
	ck_assert_uint_eq(seen.nan.lanes, 0);
	ck_assert_uint_eq(seen.inf.lanes, 2);
	ck_assert_int_eq(seen.inf.element, ELEMENT_F32);
	ck_assert_int_eq(seen.inf.at, 6);
}
END_TEST

START_TEST(what_the_back_end_did_not_see_is_not_judged)
{
	SCENE(scene, ISA_X86_64, "ip: vaddps zmm0, zmm1, zmm17; vsqrtps zmm0{k1}, zmm2");

	scene->registers.masks[1] = UINT64_MAX;
	scene->registers.vector_count = scene->registers.vector_bytes = 16;
	scene->registers.mask_count = 0;
	ck_assert_uint_eq(scene_inspect(scene).lanes, 4);
	scene->capture.registers = NULL;
	ck_assert_uint_eq(scene_inspect(scene).lanes, 0);
	ck_assert(!scene_inspect(scene).has_mode);
}
END_TEST

START_TEST(subnormals_count_only_where_they_cost_time)
{
	/* Register 1 is subnormal, 2 is one and the others are zero. */
	static const struct {
		const char *code;
		uint32_t mxcsr;
		unsigned lanes;
	} cases[] = {
		{ "mulps xmm1, xmm2; ip:", 0x1f80, 4 },
		{ "vdivps ymm0, ymm1, ymm2; ip:", 0x1f80, 8 },
		{ "vfmadd231ps ymm0, ymm1, ymm1; ip:", 0x9f80, 8 },
		{ "vfmadd231ps ymm0, ymm1, ymm1; ip:", 0x1fc0, 0 },
		{ "vmulps xmm0, xmm1, xmm3; ip:", 0x1f80, 0 },
		{ "addps xmm1, xmm1; ip:", 0x1f80, 0 },
		{ "ip: mulps xmm1, xmm2", 0x1f80, 0 },
		{ "vmulph xmm1, xmm1, xmm1; ip:", 0x1f80, 0 },
		{ "vdpbf16ps xmm1, xmm1, xmm1; ip:", 0x1f80, 0 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCENE(scene, ISA_X86_64, cases[i].code);
		scene_fill(scene, 1, ELEMENT_F32, F32_TINY);
		scene_fill(scene, 2, ELEMENT_F32, F32_ONE);
		scene->registers.control = cases[i].mxcsr;
		ck_assert_msg(scene_inspect(scene).denormal.lanes == cases[i].lanes, "%s",
			      cases[i].code);
	}
}
END_TEST

START_TEST(dirty_upper_needs_legacy_sse_and_the_state)
{
	SCENE(legacy, ISA_X86_64, "vaddps ymm0, ymm1, ymm2; ip: mulps xmm0, xmm1");
	ck_assert(scene_inspect(legacy).dirties_upper);
	ck_assert(!scene_inspect(legacy).dirty_upper);
	legacy->registers.upper = UPPER_DIRTY;
	ck_assert(scene_inspect(legacy).dirty_upper);
	ck_assert_int_eq(scene_inspect(legacy).dirty_at, 0);

	SCENE(avx, ISA_X86_64, "vaddps ymm16, ymm1, ymm2; ip: vmulps xmm0, xmm0, xmm1");
	avx->registers.upper = UPPER_DIRTY;
	ck_assert(!scene_inspect(avx).dirty_upper);
	ck_assert(!scene_inspect(avx).dirties_upper);
}
END_TEST

START_TEST(mxcsr_gives_the_mode_without_its_sticky_flags)
{
	SCENE(scene, ISA_X86_64, "ip:");

	scene->registers.control = 0x1fa3;
	ck_assert_uint_eq(scene_inspect(scene).mode, 0);
	ck_assert_uint_eq(scene_inspect(scene).control, 0x1f80);
	ck_assert(!scene_inspect(scene).overflowed);
	scene->registers.control = 0xbf48;
	ck_assert_uint_eq(scene_inspect(scene).mode, FP_MODE_FLUSH_TO_ZERO |
							     FP_MODE_DENORMALS_ARE_ZERO |
							     FP_MODE_ROUND_DOWN | FP_MODE_TRAPS);
	ck_assert(scene_inspect(scene).overflowed);
}
END_TEST

static void put_operand(struct scene *scene, uint64_t bits, unsigned size)
{
	struct memory_operand *operand = &scene->capture.memory.each[0];

	scene->capture.memory.count = 1;
	operand->size = size;
	for (unsigned i = 0; i < size; i++)
		operand->bytes[i] = (uint8_t)(bits >> i % 8 * 8);
}

START_TEST(operand_in_memory_is_judged_directly_and_through_loads)
{
	static const struct {
		const char *code;
		unsigned size;
		unsigned nan;
	} cases[] = {
		{ "ip: mulsd xmm0, [rax]", 8, 1 },
		{ "ip: vaddpd ymm0, ymm2, [rax]", 32, 4 },
		{ "ip: vaddpd zmm0, zmm2, qword bcst [rax]", 8, 8 },
		{ "ip: vmovupd ymm3, [rax]; vmovapd ymm4, ymm3; vmulpd ymm0, ymm4, ymm2", 32, 4 },
		{ "ip: vbroadcastsd ymm3, [rax]; vfmadd231pd ymm0, ymm3, ymm2", 8, 4 },
		{ "ip: fld qword ptr [rax]; fsqrt", 8, 1 },
		{ "ip: movupd xmm3, [rax]; movupd [rdx], xmm3", 16, 0 },
		{ "ip: movupd xmm3, [rax]; andpd xmm3, xmm2; addpd xmm0, xmm3", 16, 0 },
		{ "ip: nop; mulsd xmm0, [rax]", 8, 0 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCENE(scene, ISA_X86_64, cases[i].code);
		put_operand(scene, F64_NAN, cases[i].size);
		ck_assert_msg(scene_inspect(scene).nan.lanes == cases[i].nan, "%s", cases[i].code);
	}
}
END_TEST

START_TEST(x87_is_followed_through_its_stack)
{
	static const struct lane_case cases[] = {
		{ "ip: fmul st, st(1)", 2, 0 },
		{ "ip: fmul st, st(2)", 1, 1 },
		{ "ip: fxch st(2); fsqrt", 1, 1 },
		{ "ip: fstp st(0); faddp", 1, 1 },
		{ "ip: fld1; fadd st, st(2)", 1, 0 },
		{ "ip: fsin; fmul st, st(2)", 0, 0 },
		{ "ip: pxor mm0, mm0; fmul st, st(2)", 0, 0 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCENE(scene, ISA_X86_64, cases[i].code);
		scene->registers.x87_in_use = 0x7;
		memset(scene->registers.x87[2], 0xff, CAPTURE_X87_BYTES);

		struct observation seen = scene_inspect(scene);
		ck_assert_msg(seen.lanes == cases[i].lanes && seen.nan.lanes == cases[i].nan,
			      "%s: NaN in %u of %u lanes", cases[i].code, seen.nan.lanes,
			      seen.lanes);
	}
}
END_TEST

START_TEST(load_onto_a_stack_that_mmx_left_full_gives_a_generated_nan)
{
	SCENE(scene, ISA_X86_64, "ip: fld1; fsqrt");
	ck_assert_uint_eq(scene_inspect(scene).nan.lanes, 0);
	scene->registers.x87_in_use = 0xff;
	ck_assert(scene_inspect(scene).nan.traits & TRAIT_GENERATED);
}
END_TEST

START_TEST(nan_over_an_ordinary_divisor_was_fed_and_over_zero_may_be_new)
{
	SCENE(scene, ISA_X86_64, "divsd xmm0, xmm1; ip:");
	scene_fill(scene, 0, ELEMENT_F64, F64_NAN);
	ck_assert(!(scene_inspect(scene).nan.traits & TRAIT_FED));
	scene_fill(scene, 1, ELEMENT_F64, F64_ONE);
	ck_assert(scene_inspect(scene).nan.traits & TRAIT_FED);
}
END_TEST

START_TEST(mark_is_the_same_in_floats_and_doubles_and_only_in_judged_lanes)
{
	struct nan_marks marks;

	SCENE(scene, ISA_X86_64, "ip: addpd xmm1, xmm1; addps xmm2, xmm2; addss xmm3, xmm3");
	scene_fill(scene, 1, ELEMENT_F64, F64_NAN | UINT64_C(0x2abcd) << 29 | 1954);
	scene_fill(scene, 2, ELEMENT_F32, F32_NAN | 0x2abcd);
	scene_fill(scene, 3, ELEMENT_F32, F32_NAN);
	scene_fill(scene, 4, ELEMENT_F32, F32_NAN | 7);
	inspect_marks(&scene->capture, &marks);
	ck_assert(marks.count == 2 && marks.each[0].mark == 0x2abcd && marks.each[0].lanes == 6);
	ck_assert(marks.each[1].mark == 0 && marks.each[1].lanes == 1);
}
END_TEST

UNIT_SUITE("inspect-x86-lanes", operand_in_memory_is_judged_directly_and_through_loads,
	   x87_is_followed_through_its_stack,
	   load_onto_a_stack_that_mmx_left_full_gives_a_generated_nan,
	   nan_over_an_ordinary_divisor_was_fed_and_over_zero_may_be_new,
	   mark_is_the_same_in_floats_and_doubles_and_only_in_judged_lanes,
	   lanes_follow_type_width_and_mask, only_inputs_of_arithmetic_are_judged,
	   window_skips_what_it_overwrites_and_ends_at_a_branch,
	   previous_instruction_is_judged_by_what_it_left,
	   constants_do_not_dilute_a_loop_that_computes_only_nan, hits_say_their_type_and_place,
	   what_the_back_end_did_not_see_is_not_judged, subnormals_count_only_where_they_cost_time,
	   dirty_upper_needs_legacy_sse_and_the_state,
	   mxcsr_gives_the_mode_without_its_sticky_flags)

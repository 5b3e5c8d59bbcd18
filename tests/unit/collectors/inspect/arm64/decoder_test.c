#include "tests/unit/collectors/inspect/scene.h"

START_TEST(instructions_have_their_class_and_width)
{
	static const struct class_case cases[] = {
		{ "fadd d0, d1, d2", "fp_add scalar" },
		{ "fmul v0.2s, v1.2s, v2.2s", "fp_mul 64" },
		{ "fmla v0.4s, v1.4s, v2.s[3]", "fp_fma 128" },
		{ "fmla s0, s1, v2.s[3]", "fp_fma scalar" },
		{ "fdiv z0.d, p1/m, z0.d, z2.d", "fp_div 256" },
		{ "fcvtzs x0, d1", "fp_other scalar" },
		{ "add v0.16b, v1.16b, v2.16b", "vector_int 128" },
		{ "whilelo p0.s, x1, x2", "vector_int 256" },
		{ "aese v0.16b, v1.16b", "crypto 128" },
		{ "sha256h q0, q1, v2.4s", "crypto 128" },
		{ "pmull v0.1q, v1.1d, v2.1d", "crypto 128" },
		{ "smmla v0.4s, v1.16b, v2.16b", "matrix 128" },
		{ "zip1 v0.4s, v1.4s, v2.4s", "vector_move 128" },
		{ "ldr d0, [x1]", "vector_move scalar" },
		{ "ldr q0, [x1]", "vector_move 128" },
		{ "stp q0, q1, [x1]", "vector_move 128" },
		{ "ld1 {v0.8b}, [x1]", "vector_move 64" },
		{ "ld1w z0.s, p0/z, [x1]", "vector_move 256" },
		{ "incw x0", "non_vector none" },
		{ "ldr x0, [x1]", "non_vector none" },
		{ "ret", "non_vector none" },
	};

	check_classes(ISA_ARM64, cases, ARRAY_LEN(cases));
}
END_TEST

START_TEST(only_the_indexed_element_is_judged)
{
	SCENE(scene, ISA_ARM64, "ip: fmul v0.4s, v1.4s, v2.s[3]");

	scene_fill(scene, 2, ELEMENT_F32, F32_NAN);
	ck_assert_uint_eq(scene_inspect(scene).nan.lanes, 1);
	memset(scene->registers.vectors[2] + 12, 0, 4);
	ck_assert_uint_eq(scene_inspect(scene).nan.lanes, 0);
	ck_assert_uint_eq(scene_inspect(scene).lanes, 5);
}
END_TEST

START_TEST(predicate_and_vector_length_select_sve_lanes)
{
	SCENE(scene, ISA_ARM64, "ip: fsqrt z0.d, p2/m, z1.d");

	scene_fill(scene, 1, ELEMENT_F64, F64_NAN);
	scene->registers.masks[2] = UINT64_MAX;
	ck_assert_uint_eq(scene_inspect(scene).nan.lanes, 4);
	scene->registers.sve_bytes = 256;
	ck_assert_uint_eq(scene_inspect(scene).nan.lanes, 8);
	/* Only the bit of a lane's first byte counts. */
	scene->registers.masks[2] = 0xfe01fe;
	ck_assert_uint_eq(scene_inspect(scene).nan.lanes, 1);
}
END_TEST

START_TEST(overwritten_registers_and_predicates_are_not_judged)
{
	static const char *const codes[] = {
		"ip: ld1 {v31.4s, v0.4s, v1.4s}, [x0]; fsqrt v2.4s, v1.4s",
		"ip: ldp q0, q1, [x0]; fsqrt v2.4s, v1.4s",
		"ip: whilelo p0.s, x1, x2; fsqrt z2.s, p0/m, z1.s",
		"ip: cbz x0, ip; fsqrt v2.4s, v1.4s",
		"fsqrt v1.4s, v1.4s; ip: subs x0, x0, 1; b.ne ip",
		"fsqrt v1.4s, v1.4s; ip: tbz x0, 3, ip",
	};

	for (size_t i = 0; i < ARRAY_LEN(codes); i++) {
		SCENE(scene, ISA_ARM64, codes[i]);
		scene_fill(scene, 1, ELEMENT_F32, F32_NAN);
		scene->registers.masks[0] = UINT64_MAX;
		ck_assert_msg(scene_inspect(scene).lanes == 0, "%s", codes[i]);
	}
}
END_TEST

START_TEST(half_precision_lanes_have_their_own_types)
{
	SCENE(half, ISA_ARM64, "ip: fadd v0.8h, v1.8h, v2.8h");
	scene_fill(half, 1, ELEMENT_F16, F16_NAN);
	ck_assert_uint_eq(scene_inspect(half).nan.lanes, 8);
	ck_assert_int_eq(scene_inspect(half).nan.element, ELEMENT_F16);

	SCENE(brain, ISA_ARM64, "ip: bfdot v0.4s, v1.8h, v2.8h");
	scene_fill(brain, 1, ELEMENT_F16, F16_NAN);
	ck_assert_uint_eq(scene_inspect(brain).nan.lanes, 0);
	scene_fill(brain, 1, ELEMENT_BF16, BF16_NAN);
	ck_assert_int_eq(scene_inspect(brain).nan.element, ELEMENT_BF16);
}
END_TEST

START_TEST(fpcr_and_fpsr_give_the_mode)
{
	SCENE(scene, ISA_ARM64, "fmul s0, s1, s2; ip:");

	scene_fill(scene, 0, ELEMENT_F32, F32_TINY);
	ck_assert_uint_eq(scene_inspect(scene).denormal.lanes, 1);
	ck_assert_uint_eq(scene_inspect(scene).mode, 0);
	ck_assert(!scene_inspect(scene).overflowed);

	scene->registers.control = 0x3400100;
	scene->registers.status = 0x4;
	struct observation seen = scene_inspect(scene);
	ck_assert_uint_eq(seen.mode, FP_MODE_FLUSH_TO_ZERO | FP_MODE_DENORMALS_ARE_ZERO |
					     FP_MODE_DEFAULT_NAN | FP_MODE_ROUND_UP |
					     FP_MODE_TRAPS);
	ck_assert_uint_eq(seen.denormal.lanes, 0);
	ck_assert(seen.overflowed);
}
END_TEST

UNIT_SUITE("inspect-arm64", instructions_have_their_class_and_width,
	   only_the_indexed_element_is_judged, predicate_and_vector_length_select_sve_lanes,
	   overwritten_registers_and_predicates_are_not_judged,
	   half_precision_lanes_have_their_own_types, fpcr_and_fpsr_give_the_mode)

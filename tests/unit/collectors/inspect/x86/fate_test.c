#include "tests/unit/collectors/inspect/scene.h"

#include <vecmond/text.h>

#define FATES (TRAIT_LOADED | TRAIT_STORED | TRAIT_CARRIED | TRAIT_CHOSEN | TRAIT_MIXED)
#define NEXT_PASS "add rax, 32; cmp rax, rcx; jne 1b"

START_TEST(nan_is_followed_to_a_blend_a_store_or_the_next_pass)
{
	static const struct {
		const char *code;
		unsigned fate;
	} cases[] = {
		{ "ip: vmulpd ymm0, ymm1, ymm2; vandpd ymm0, ymm0, ymm3; vmovupd [rdi], ymm0",
		  TRAIT_CHOSEN },
		{ "ip: vmulpd ymm0, ymm1, ymm2; vblendvpd ymm0, ymm0, ymm4, ymm3; vmovupd [rdi], "
		  "ymm0",
		  TRAIT_CHOSEN },
		{ "ip: vmulpd zmm0, zmm1, zmm2; vmovupd [rdi]{k1}, zmm0", TRAIT_CHOSEN },
		{ "ip: vmulpd ymm0, ymm1, ymm2; vaddpd ymm5, ymm0, ymm3; vmovupd [rdi], ymm5",
		  TRAIT_STORED },
		{ "ip: mulsd xmm1, xmm2; test eax, eax; je 2f; movsd [rdi], xmm1; 2:",
		  TRAIT_STORED },
		{ "ip: vmulpd ymm0, ymm1, ymm2; vmovupd [rsp+32], ymm0", 0 },
		{ "ip: mulpd xmm1, xmm2; xorps xmm1, xmm1; movupd [rdi], xmm1", 0 },
		{ "1: ip: vmulpd ymm1, ymm1, ymm2; " NEXT_PASS, TRAIT_CARRIED },
		{ "1: vmovupd ymm1, [rdi+rax]; ip: vmulpd ymm0, ymm1, ymm2; "
		  "vmovupd [rdi+rax], ymm0; " NEXT_PASS,
		  TRAIT_LOADED | TRAIT_STORED | TRAIT_CARRIED },
		{ "1: vmovupd ymm1, [rsi+rax]; ip: vmulpd ymm0, ymm1, ymm2; "
		  "vmovupd [rdi+rax], ymm0; " NEXT_PASS,
		  TRAIT_LOADED | TRAIT_STORED },
		{ "1: vmovupd ymm1, [rsi+rax]; vaddpd ymm1, ymm1, [rsi+rax+8]; "
		  "vaddpd ymm1, ymm1, [rsi+rax-8]; ip: vmovupd [rdi+rax], ymm1; " NEXT_PASS,
		  TRAIT_STORED | TRAIT_MIXED },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCENE(scene, ISA_X86_64, cases[i].code);
		scene_fill(scene, 1, ELEMENT_F64, F64_NAN);

		unsigned fate = scene_inspect(scene).nan.traits & FATES;
		ck_assert_msg(fate == cases[i].fate, "%s: %#x", cases[i].code, fate);
	}
}
END_TEST

START_TEST(division_is_seen_to_make_a_nan_before_it_and_after_it)
{
	SCENE(before, ISA_X86_64, "ip: vdivpd ymm0, ymm1, ymm2");
	ck_assert(scene_inspect(before).makes_nan && !scene_inspect(before).makes_inf);
	scene_fill(before, 1, ELEMENT_F64, F64_ONE);
	ck_assert(!scene_inspect(before).makes_nan && scene_inspect(before).makes_inf);

	SCENE(after, ISA_X86_64, "vdivpd ymm0, ymm1, ymm2; ip:");
	scene_fill(after, 0, ELEMENT_F64, F64_NAN);
	ck_assert(scene_inspect(after).makes_nan);
	scene_fill(after, 1, ELEMENT_F64, F64_NAN);
	ck_assert(!scene_inspect(after).makes_nan);
}
END_TEST

START_TEST(tests_for_nan_are_told_from_other_comparisons)
{
	static const struct {
		const char *code;
		bool tests;
	} cases[] = {
		{ "ip: ucomisd xmm0, xmm0", true },
		{ "ip: ucomisd xmm0, xmm1", false },
		{ "ip: cmpneqpd xmm2, xmm2", true },
		{ "ip: cmpneqpd xmm2, xmm3", false },
		{ "ip: vcmpunordps k1, zmm2, zmm3", true },
		{ "ip: vcmpltps k1, zmm2, zmm2", false },
		{ "ip: vfpclasspd k1, zmm2, 0x81", true },
		{ "ip: pcmpeqd xmm2, xmm2", false },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCENE(scene, ISA_X86_64, cases[i].code);
		ck_assert_msg(scene_inspect(scene).tests_for_nan == cases[i].tests, "%s",
			      cases[i].code);
	}
}
END_TEST

START_TEST(missing_value_in_a_register_that_the_code_does_not_use_says_nothing)
{
	SCENE(scene, ISA_X86_64, "ip: vaddps ymm0, ymm1, ymm2");
	scene_fill(scene, 9, ELEMENT_F64, (uint64_t)F32_NAN << 32 | F32_ONE);
	ck_assert(!scene_inspect(scene).missing_value);
	scene_fill(scene, 2, ELEMENT_F64, (uint64_t)F32_NAN << 32 | F32_ONE);
	ck_assert(scene_inspect(scene).missing_value);
}
END_TEST

/* The inner loop of the reference BLAS. CPUs differ in where its samples land. */
START_TEST(sample_anywhere_in_a_loop_is_near_its_arithmetic)
{
	static const char *const loop[] = {
		"movsd xmm0, [rsi+rax*8]",
		"mulsd xmm0, xmm1",
		"addsd xmm0, [rdi+rax*8]",
		"movsd [rdi+rax*8], xmm0",
		"add rax, 1",
		"cmp rax, rcx",
		"jne 1b",
	};

	for (size_t at = 0; at < ARRAY_LEN(loop); at++) {
		char code[256] = "1:";

		for (size_t i = 0; i < ARRAY_LEN(loop); i++)
			TEXT_FORMAT(code, "%s %s%s;", code, i == at ? "ip: " : "", loop[i]);
		SCENE(scene, ISA_X86_64, code);
		ck_assert_msg(scene_inspect(scene).near_arithmetic, "%s", code);
	}

	SCENE(integers, ISA_X86_64, "mulsd xmm0, xmm1; 1: add rdx, [rsi+rax]; ip: " NEXT_PASS);
	ck_assert(!scene_inspect(integers).near_arithmetic);
}
END_TEST

UNIT_SUITE("inspect-x86-fate", nan_is_followed_to_a_blend_a_store_or_the_next_pass,
	   division_is_seen_to_make_a_nan_before_it_and_after_it,
	   tests_for_nan_are_told_from_other_comparisons,
	   missing_value_in_a_register_that_the_code_does_not_use_says_nothing,
	   sample_anywhere_in_a_loop_is_near_its_arithmetic)

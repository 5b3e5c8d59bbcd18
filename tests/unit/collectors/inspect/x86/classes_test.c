#include "tests/unit/collectors/inspect/scene.h"

START_TEST(instructions_have_their_class_and_width)
{
	static const struct class_case cases[] = {
		{ "addsd xmm0, xmm1", "fp_add scalar" },
		{ "vhaddps ymm0, ymm1, ymm2", "fp_add 256" },
		{ "mulps xmm0, [rax]", "fp_mul 128" },
		{ "vmulph zmm0, zmm1, zmm2", "fp_mul 512" },
		{ "vfnmadd213sd xmm0, xmm1, xmm2", "fp_fma scalar" },
		{ "vdpbf16ps zmm0, zmm1, zmm2", "fp_fma 512" },
		{ "vsqrtpd ymm0, ymm1", "fp_div 256" },
		{ "vdivsh xmm0, xmm1, xmm2", "fp_div scalar" },
		{ "ucomisd xmm0, xmm1", "fp_other scalar" },
		{ "cvttsd2si rax, xmm0", "fp_other scalar" },
		{ "cvttss2si eax, [rax]", "fp_other scalar" },
		{ "cvtsi2sd xmm0, rax", "fp_other scalar" },
		{ "vcvtpd2ps ymm0, zmmword ptr [rax]", "fp_other 512" },
		{ "vmaxps ymm0, ymm1, ymm2", "fp_other 256" },
		{ "pminsd xmm0, xmm1", "vector_int 128" },
		{ "vpdpwssd zmm0, zmm1, zmm2", "vector_int 512" },
		{ "paddw mm0, mm1", "vector_int 64" },
		{ "kortestq k1, k1", "vector_int none" },
		{ "aesenc xmm0, xmm1", "crypto 128" },
		{ "vpclmulqdq zmm0, zmm1, zmm2, 0", "crypto 512" },
		{ "sha256rnds2 xmm1, xmm2", "crypto 128" },
		{ "tdpbf16ps tmm0, tmm1, tmm2", "matrix none" },
		{ "tileloadd tmm0, [rax + rbx]", "matrix none" },
		{ "movsd xmm0, [rax]", "vector_move scalar" },
		{ "movq rax, xmm0", "vector_move scalar" },
		{ "vbroadcastsd ymm0, [rax]", "vector_move 256" },
		{ "vpermps ymm0, ymm1, ymm2", "vector_move 256" },
		{ "vpshufb ymm0, ymm1, ymm2", "vector_move 256" },
		{ "fmul st, st(1)", "fp_mul scalar" },
		{ "fld qword ptr [rax]", "vector_move scalar" },
		{ "rep movsd", "non_vector none" },
		{ "crc32 eax, ebx", "non_vector none" },
		{ "mulx rax, rbx, rcx", "non_vector none" },
		{ "prefetcht0 [rax]", "non_vector none" },
		{ "ldmxcsr [rax]", "non_vector none" },
	};

	check_classes(ISA_X86_64, cases, ARRAY_LEN(cases));
}
END_TEST

START_TEST(upper_sixteen_registers_alone_are_not_512_bits)
{
	static const struct class_case cases[] = {
		{ "vmovdqu64 ymm16, [rdi]", "vector_move 256" },
		{ "vpcmpeqb k1, ymm17, [rdi]", "vector_int 256" },
		{ "vpxorq xmm16, xmm16, xmm16", "vector_int 128" },
		{ "vaddsd xmm16, xmm17, xmm18, {rn-sae}", "fp_add scalar" },
		{ "vmovdqu64 zmm16, [rdi]", "vector_move 512" },
	};

	check_classes(ISA_X86_64, cases, ARRAY_LEN(cases));
}
END_TEST

START_TEST(instruction_that_cannot_have_just_run_is_not_charged)
{
	static const struct class_case cases[] = {
		{ "mulps xmm0, xmm1; jmp .+40", "non_vector none" },
		{ "mulps xmm0, xmm1; call .+40", "non_vector none" },
		{ "mulps xmm0, xmm1; nop dword ptr [rax]", "non_vector none" },
		/* Its last bytes are those of a mulps. */
		{ "mov eax, 0xc1590f00", "non_vector none" },
	};

	check_classes(ISA_X86_64, cases, ARRAY_LEN(cases));
	SCENE(loop, ISA_X86_64, "mulps xmm0, xmm1; ip: dec eax; jnz ip");
	ck_assert_int_eq(scene_inspect(loop).class, CLASS_NON_VECTOR);
	ck_assert_uint_eq(scene_inspect(loop).lanes, 0);
}
END_TEST

START_TEST(without_earlier_code_the_instruction_at_the_pointer_is_charged)
{
	SCENE(scene, ISA_X86_64, "mulps xmm0, xmm1; ip: addps xmm0, xmm1");

	ck_assert_int_eq(scene_inspect(scene).class, CLASS_FP_MUL);
	ck_assert_int_eq(scene_inspect(scene).at, -3);
	scene->capture.code.before = 3;
	ck_assert_int_eq(scene_inspect(scene).class, CLASS_FP_ADD);
	scene->capture.code.after = 2;
	ck_assert_int_eq(scene_inspect(scene).class, CLASS_UNOBSERVED);
	scene->capture.in_kernel = true;
	ck_assert_int_eq(scene_inspect(scene).class, CLASS_KERNEL);
}
END_TEST

START_TEST(code_of_a_32_bit_process_is_decoded_as_such)
{
	/* In 64-bit mode the first byte is a prefix that makes the destination xmm8. */
	SCENE(scene, ISA_X86_32, "inc esp; mulps xmm0, [eax]; ip:");
	char text[80];

	scene_fill(scene, 0, ELEMENT_F32, F32_NAN);
	ck_assert_uint_eq(scene_inspect(scene).nan.lanes, 4);
	inspect_format(&scene->capture, scene_inspect(scene).at, text, sizeof(text));
	ck_assert_str_eq(text, "mulps xmm0, [eax]");
	scene->capture.isa = ISA_X86_64;
	ck_assert_uint_eq(scene_inspect(scene).nan.lanes, 0);
}
END_TEST

START_TEST(text_has_no_address_or_wide_constant)
{
	static const char *const cases[][2] = {
		{ "ip: vfmadd231ps zmm4, zmm0, zmm2", "vfmadd231ps zmm4, zmm0, zmm2" },
		{ "ip: vmulpd ymm0, ymm1, [rcx+rdi*8+0x20]",
		  "vmulpd ymm0, ymm1, [rcx+rdi*8+0x20]" },
		{ "ip: mulsd xmm0, [rax*8+0x404040]", "mulsd xmm0, [rax*8+...]" },
		{ "ip: mulsd xmm0, ds:0x404040", "mulsd xmm0, [...]" },
		{ "ip: movabs rax, 0x7f1234567890", "mov rax, ..." },
		{ "ip: .byte 0x06", "" },
	};
	char text[80];

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		SCENE(scene, ISA_X86_64, cases[i][0]);
		inspect_format(&scene->capture, 0, text, sizeof(text));
		ck_assert_str_eq(text, cases[i][1]);
	}
}
END_TEST

START_TEST(penalties_are_factors_and_leave_the_mode_alone)
{
	__builtin_ia32_ldmxcsr(0x9fc0);
	struct penalties penalties = penalties_measure();

	ck_assert_uint_eq(__builtin_ia32_stmxcsr() & 0xffc0, 0x9fc0);
	ck_assert_double_ge(penalties.denormal, 1);
	ck_assert_int_eq(penalties.dirty_upper >= 1, __builtin_cpu_supports("avx") != 0);
}
END_TEST

UNIT_SUITE("inspect-x86-classes", instructions_have_their_class_and_width,
	   upper_sixteen_registers_alone_are_not_512_bits,
	   instruction_that_cannot_have_just_run_is_not_charged,
	   without_earlier_code_the_instruction_at_the_pointer_is_charged,
	   code_of_a_32_bit_process_is_decoded_as_such, text_has_no_address_or_wide_constant,
	   penalties_are_factors_and_leave_the_mode_alone)

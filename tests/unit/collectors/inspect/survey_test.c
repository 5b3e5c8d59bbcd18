#include "tests/unit/collectors/inspect/scene.h"

#include <vecmond/survey.h>

#define BIT(trait) (1U << CODE_##trait)

struct survey_case {
	const char *code;
	unsigned traits;
};

static void check(enum isa isa, const struct survey_case cases[], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		SCENE(scene, isa, cases[i].code);
		struct observation seen = scene_inspect(scene);
		unsigned traits = survey(&scene->capture, &seen);

		ck_assert_msg(traits == cases[i].traits, "%s: %#x", cases[i].code, traits);
	}
}

#ifdef __x86_64__
#define SLOTS                                                                                      \
	"mov eax, [rbp-4]; mov rdx, [rbp-24]; add rax, rdx; mov [rbp-4], eax; cmp eax, [rbp-8];"

START_TEST(x86_samples_count_for_the_arithmetic_at_hand)
{
	static const struct survey_case cases[] = {
		{ "mulsd xmm0, xmm1; ip:", BIT(SCALAR) | BIT(SSE) },
		{ "movsd xmm0, [rdi]; ip: add rdi, 8; addps xmm0, xmm1",
		  BIT(128) | BIT(SSE) | BIT(SINGLE) },
		{ "vmulpd ymm0, ymm1, ymm2; ip: vfmadd231pd ymm0, ymm1, ymm2",
		  BIT(256) | BIT(FUSED) },
		{ "vaddpd zmm0, zmm1, [rdi]; ip:", BIT(512) },
		{ "top: vaddsd xmm0, xmm0, [rdi]; add rdi, 8; ip: cmp rdi, rsi; jne top",
		  BIT(SCALAR) },
		{ "add rdi, 8; ip: call rax; addsd xmm0, xmm1", 0 },
		{ "paddd xmm0, xmm1; ip: ucomisd xmm0, xmm1; addsubpd xmm0, xmm1; ret",
		  BIT(128) | BIT(SSE) },
		{ "movaps xmm0, xmm1; ip: mulx rax, rbx, rcx; ret", 0 },
		{ "fmulp; ip:", BIT(X87) },
		{ "pause; ip:", BIT(PAUSES) },
		{ "top: mov eax, [rsi]; nop; nop; nop; ip: nop; nop; nop; nop; nop; cmp eax, "
		  "[rdi]; jne top",
		  BIT(PAUSES) },
		{ "add eax, 1; ip: nop; nop; nop; cmp eax, [rdi]; ret", 0 },
		{ "mov eax, 24; syscall; ip: ret", BIT(YIELDS) },
		{ "ip:" SLOTS SLOTS SLOTS SLOTS, BIT(UNOPTIMISED) },
		{ "ip:" SLOTS "add r12, 1;" SLOTS SLOTS SLOTS, 0 },
	};

	check(ISA_X86_64, cases, ARRAY_LEN(cases));
}
END_TEST
#define X86_TESTS x86_samples_count_for_the_arithmetic_at_hand,
#else
#define X86_TESTS
#endif

START_TEST(arm64_samples_count_for_the_arithmetic_at_hand)
{
	static const struct survey_case cases[] = {
		{ "ldr d0, [x0]; ip: fmadd d0, d0, d1, d2", BIT(SCALAR) | BIT(FUSED) },
		{ "top: fadd v0.4s, v0.4s, v1.4s; subs x0, x0, 1; ip: b.ne top",
		  BIT(128) | BIT(SINGLE) },
		{ "add x0, x0, 1; ip: ret; fadd d0, d0, d1", 0 },
		{ "yield; ip:", BIT(PAUSES) },
		{ "top: ldr x1, [x0]; ip: nop; nop; nop; nop; nop; nop; nop; nop; cbz x1, top",
		  BIT(PAUSES) },
		{ "mov x8, 124; svc 0; ip: ret", BIT(YIELDS) },
	};

	check(ISA_ARM64, cases, ARRAY_LEN(cases));
}
END_TEST

UNIT_SUITE("survey", X86_TESTS arm64_samples_count_for_the_arithmetic_at_hand)

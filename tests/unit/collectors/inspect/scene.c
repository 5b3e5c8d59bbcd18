#include "tests/unit/collectors/inspect/scene.h"

#include "collectors/inspect/instruction.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <sys/wait.h>

#define NOT_FOUND 127

/* Returns false if the tools are missing. */
static bool assemble(enum isa isa, const char *code, struct code_window *ret)
{
	const char *tools = isa == ISA_ARM64 ? "aarch64-linux-gnu-" : "";
	const char *dialect = isa == ISA_ARM64	  ? ".arch armv8.6-a+sve2+fp16+crypto"
			      : isa == ISA_X86_32 ? ".intel_syntax noprefix; .code32"
						  : ".intel_syntax noprefix";
	CLEANUP(freep) char *bytes = NULL;
	char text[1024];
	size_t size = 0;

	TEXT_FORMAT(text,
		    "%s; start: .byte ip - start, 0, 0, 0; .rept %d; nop; .endr; %s;"
		    ".rept 64; nop; .endr",
		    dialect, isa == ISA_ARM64 ? 24 : 96, code);
	unit_write("code.s", text);
	TEXT_FORMAT(
		text,
		"cd %s && echo >>code.s && %sas code.s && %sobjcopy -O binary -j .text a.out code",
		unit_folder(), tools, tools);
	int status = system(text);
	if (WEXITSTATUS(status) == NOT_FOUND)
		return false;
	ck_assert_msg(status == 0, "cannot assemble %s", code);

	TEXT_FORMAT(text, "%s/code", unit_folder());
	ck_assert_int_eq(file_read(text, 4096, &bytes, &size), 0);
	memcpy(ret->bytes, bytes + (uint8_t)bytes[0] - CAPTURE_CODE_BEFORE, sizeof(ret->bytes));
	ret->before = CAPTURE_CODE_BEFORE;
	ret->after = CAPTURE_CODE_AFTER;
	return true;
}

struct scene *scene_of(enum isa isa, const char *code)
{
	static struct scene scene;

	scene = (struct scene){
		.capture = { .isa = isa, .registers = &scene.registers },
		.registers = { .vector_count = CAPTURE_VECTORS,
			       .vector_bytes = CAPTURE_VECTOR_BYTES,
			       .mask_count = CAPTURE_MASKS,
			       .sve_bytes = isa == ISA_ARM64 ? 32 : 0,
			       .has_control = true,
			       .control = isa == ISA_ARM64 ? 0 : 0x1f80 },
	};
	if (assemble(isa, code, &scene.capture.code))
		return &scene;
	unit_skip("no assembler for this architecture");
	return NULL;
}

void scene_fill(struct scene *scene, unsigned vector, enum element element, uint64_t bits)
{
	for (unsigned i = 0; i < CAPTURE_VECTOR_BYTES; i++)
		scene->registers.vectors[vector][i] =
			(uint8_t)(bits >> i % element_size(element) * 8);
}

struct observation scene_inspect(const struct scene *scene)
{
	struct observation observation;

	inspect(&scene->capture, &observation);
	return observation;
}

void check_classes(enum isa isa, const struct class_case cases[], size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char text[128];

		TEXT_FORMAT(text, "%s; ip:", cases[i].code);
		SCENE(scene, isa, text);
		struct observation seen = scene_inspect(scene);
		TEXT_FORMAT(text, "%s %s", class_names[seen.class], width_names[seen.width]);
		ck_assert_msg(strcmp(text, cases[i].class_and_width) == 0, "%s is %s, not %s",
			      cases[i].code, text, cases[i].class_and_width);
	}
}

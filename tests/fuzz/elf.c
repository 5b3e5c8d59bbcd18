/* Any file as a workload's library, as its debug file, and as a JIT compiler's image. */
#include "daemon/symbolizer/symbolizer.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void examine_code(struct parsed_file *file, size_t size, bool is_image)
{
	static const enum symbolizer_task tasks[] = { TASK_NAME_OFFSETS, TASK_NAME_FUNCTIONS,
						      TASK_FIND_RULE };
	struct symbolizer_request request = { .is_image = is_image };
	struct symbolizer_reply reply;

	for (; request.count < REQUEST_OFFSETS_MAX; request.count++)
		request.offsets[request.count] =
			size * ((request.count + REQUEST_OFFSETS_MAX / 4) % REQUEST_OFFSETS_MAX) /
			REQUEST_OFFSETS_MAX;
	for (size_t i = 0; i < ARRAY_LEN(tasks); i++) {
		request.task = tasks[i];
		symbolizer_examine(&request, file, file, &reply);
		assert(memchr(reply.identity.debug_link, '\0', sizeof(reply.identity.debug_link)));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *image = malloc(size + 1);
	struct symbolizer_reply reply;

	if (!image)
		abort();
	elf_version(EV_CURRENT);
	if (!dw.end && libdw_load())
		abort();

	CLEANUP(parsed_file_close)
	struct parsed_file file = { .elf = elf_memory(memcpy(image, data, size), size) };
	struct symbolizer_request request = { .task = TASK_FIND_FAST_MATH };

	symbolizer_examine(&request, &file, &file, &reply);
	assert(!reply.fast_math_offset || reply.fast_math_offset < size);
	request = (struct symbolizer_request){ TASK_FIND_VARIABLES, 1,
					       .variables = { { .name = "_PyRuntime" } } };
	symbolizer_examine(&request, &file, &file, &reply);
	examine_code(&file, size, false);
	examine_code(&file, size, true);
	return 0;
}

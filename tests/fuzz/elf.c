/* Any file as a workload's library, and as its debug file. */
#include "daemon/symbolizer/symbolizer.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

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
	for (; request.count < REQUEST_OFFSETS_MAX; request.count++)
		request.offsets[request.count] = size * request.count / REQUEST_OFFSETS_MAX;
	for (request.task = TASK_NAME_OFFSETS; request.task <= TASK_FIND_PYTHON; request.task++) {
		symbolizer_examine(&request, &file, &file, &reply);
		assert(memchr(reply.identity.debug_link, '\0', sizeof(reply.identity.debug_link)));
	}
	return 0;
}

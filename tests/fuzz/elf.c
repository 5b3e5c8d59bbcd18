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
	CLEANUP(elf_endp) Elf *elf = elf_memory(memcpy(image, data, size), size);

	symbolizer_examine(&(struct symbolizer_request){ .task = TASK_FIND_FAST_MATH }, elf, elf,
			   &reply);
	assert(!reply.fast_math_offset || reply.fast_math_offset < size);
	for (uint64_t eighths = 1; eighths < 8; eighths += 2) {
		const struct symbolizer_request request = { TASK_NAME_OFFSETS,
							    1,
							    { size * eighths / 8 } };

		symbolizer_examine(&request, elf, NULL, &reply);
		assert(memchr(reply.identity.debug_link, '\0', sizeof(reply.identity.debug_link)));
	}
	return 0;
}

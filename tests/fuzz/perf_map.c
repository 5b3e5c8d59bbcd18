/* Any file as a JIT's perf map. */
#include "daemon/resolver/perf_map.h"

#include <vecmond/file.h>

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(closep) int fd = memfd_create("map", MFD_CLOEXEC);
	struct jit_name names[] = { { .address = 0x1000 }, { .address = UINT64_MAX } };

	if (file_write_fd(fd, data, size) < 0)
		abort();
	perf_map_name(fd, names, ARRAY_LEN(names));
	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		assert(!strpbrk(names[i].name, "\n\r\x1b"));
	return 0;
}

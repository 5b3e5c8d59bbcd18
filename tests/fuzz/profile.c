/* A profile as it crosses to the server: whatever decodes must encode, within the limits. */
#include "daemon/formats/pprof/pprof.h"
#include "daemon/profiles/window.h"
#include "daemon/wire/profile_wire.h"
#include "tests/fuzz/damage.h"
#include <vecmond/named_stack.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(shared_buffer_close) struct shared_buffer buffer = { 0 };
	CLEANUP(window_clear) struct window window = window_empty();
	CLEANUP(freep) struct buffer_copy *copy = NULL;
	CLEANUP(freep) char *encoded = NULL;
	struct named_stack stack = {
		.frames = { { .function = "leaf",
			      .file = "a.c",
			      .object = "/bin/a",
			      .build_id = "ab" },
			    { .function = "main", .file = "a.py", .object = "", .build_id = "" } }
	};
	struct profile profile;

	for (; stack.count <= 2; stack.count++)
		window_add(&window, (struct profile_row){ .samples = 1, .ns = 1 }, "job", &stack);
	window_lend(&window, &profile);
	assert(shared_buffer_open("fuzz", &buffer) == 0 && profile_post(&buffer, &profile) == 0);
	damage_buffer(&buffer, data, size);
	if (shared_buffer_read(&buffer, &copy) == 0 && profile_decode(copy, &profile) == 0)
		assert(pprof_write(&profile, &encoded, &size) == 0 && size <= PPROF_BYTES_MAX);
	return 0;
}

/* Any text as a symbol. */
#include "daemon/symbolizer/demangle.h"
#include "daemon/symbolizer/jit_names.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *symbol = strndup((const char *)data, size);
	char name[64];

	if (!symbol)
		abort();
	demangle(symbol, "a.f90", name, sizeof(name));
	assert(!strpbrk(name, "\n\r\x1b"));
	jit_demangle(symbol, name, sizeof(name));
	assert(!strpbrk(name, "\n\r\x1b"));
	return 0;
}

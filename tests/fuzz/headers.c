/* The request headers that the server parses itself: Accept, Accept-Encoding and Host. */
#include "daemon/server/headers.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *value = strndup((const char *)data, size);

	/* Nobody gets what they did not ask for. */
	if (header_choose_format(value) == FORMAT_OPENMETRICS)
		assert(strcasestr(value, "application/openmetrics-text"));
	if (header_accepts_gzip(value))
		assert(strcasestr(value, "gzip") || strchr(value, '*'));
	if (header_host_is_literal(value))
		assert(strchr("[lL0123456789", value[0]) && value[0]);
	return 0;
}

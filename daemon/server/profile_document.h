/* /debug/pprof/profile: what its query means, and the part of a profile that a client gets. */
#pragma once

#include "daemon/server/documents.h"

#define PROFILE_USAGE "Give seconds as a whole number from 1 to 300.\n"

/* Takes the value of `seconds`, or NULL. Returns 0 if it is not valid. */
unsigned profile_seconds(const char *text);

/* The rows of the profile's span that the viewer may see, and that have the argument's pid. */
int render_profile(const struct document *document, const struct document_input *input, char **ret,
		   size_t *ret_size);

/* One call that may never return, such as to a directory server, made on a thread of its own.
 * The thread shares nothing with its caller, who can therefore walk away from it. */
#pragma once

#include <vecmond/base.h>

struct errand;

/* Calls run with a copy of the size bytes at data. Returns NULL without memory or threads. */
struct errand *errand_start(void (*run)(void *data), const void *data, size_t size);

/* The copy as run left it, or NULL if run has not returned within patience_ns, which may be 0. */
const void *errand_result(struct errand *errand, uint64_t patience_ns);

void errand_free(struct errand *errand); /* Never waits. Accepts NULL. */
DEFINE_CLEANUP(struct errand *, errand_free)

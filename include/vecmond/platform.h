/* The machine as the program sees it. main() passes the real one, and tests a scripted one. */
#pragma once

#include <vecmond/base.h>

#define EXIT_USAGE 2 /* Bad usage or configuration. */

struct platform {
	const char *root; /* Of /sys and /proc, for the host's CPUs; "" for the real ones. */
	const struct perf_ops *perf;
	const struct register_backend *registers; /* NULL for the real back ends. */
	bool (*has_ended)(uint32_t pid);	  /* NULL asks the kernel. */
};

/* The whole program. Returns its exit status. */
int vecmond_main(int argc, char *argv[], const struct platform *platform);

/* The real program, with the perf back end on the kernel that
 * tests/fakes/simd_kernel.h pretends. */
#include "tests/fakes/simd_kernel.h"
#include <vecmond/platform.h>

#include <vecmond/counters.h>

int main(int argc, char *argv[])
{
	const struct platform machine = { .root = "",
					  .perf = &perf_ops_libperf,
					  .registers = simd_kernel_from_environment() };

	return vecmond_main(argc, argv, &machine);
}

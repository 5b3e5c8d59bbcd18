/* The real program on a scripted machine. Whatever the environment does not script stays real. */
#include "tests/fakes/scripted_perf.h"
#include "tests/fakes/scripted_registers.h"
#include <vecmond/platform.h>

#include <vecmond/counters.h>

static bool never(uint32_t pid)
{
	(void)pid;
	return false;
}

int main(int argc, char *argv[])
{
	const char *root = getenv("VECMOND_TEST_ROOT");
	const struct perf_ops *perf = scripted_perf_from_environment();
	const struct register_backend *registers = scripted_registers_from_environment();
	const struct platform machine = { .root = root ? root : "",
					  .perf = perf ? perf : &perf_ops_libperf,
					  .registers = registers,
					  .has_ended =
						  getenv("VECMOND_TEST_PROCESSES") ? never : NULL };

	return vecmond_main(argc, argv, &machine);
}

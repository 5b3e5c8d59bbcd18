#include <vecmond/platform.h>

#include <vecmond/counters.h>

int main(int argc, char *argv[])
{
	const struct platform machine = { .root = "", .perf = &perf_ops_libperf };

	return vecmond_main(argc, argv, &machine);
}

#include <vecmond/command_load.h>

#include <sched.h>

#define SPARE_CPUS_MIN 0.5
#define WINDOW_NS (500 * NS_PER_MS)

/* The command has inherited the CPUs of `stat`, such as the one core that mpirun gives a rank. */
void command_load_review(struct command_load *load, uint64_t now_ns)
{
	cpu_set_t allowed;

	if (now_ns < load->since_ns + WINDOW_NS)
		return;

	double busy_cpus = (double)load->sampled_ns / (double)(now_ns - load->since_ns);

	load->fills_cpus = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 &&
			   CPU_COUNT(&allowed) - busy_cpus < SPARE_CPUS_MIN;
	load->since_ns = now_ns;
	load->sampled_ns = 0;
}

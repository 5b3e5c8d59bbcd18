#include <vecmond/thread.h>

#include <vecmond/cpu_list.h>

#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define STACK_BYTES (512 * 1024) /* Only the pages that are touched count. */
#define SHORTEST_SLICE_NS (100 * NS_PER_US)

/* cpu_set_t stops at 1,024 CPUs. */
typedef cpu_set_t large_cpu_set[CPUS_MAX / CPU_SETSIZE];

DEFINE_CLEANUP(pthread_attr_t *, pthread_attr_destroy)

static int set_attributes(pthread_attr_t *attributes, const struct thread_options *options)
{
	large_cpu_set cpus = { 0 };
	sigset_t signals;

	pthread_attr_setstacksize(attributes, STACK_BYTES);
	if (options->realtime_priority > 0) {
		pthread_attr_setinheritsched(attributes, PTHREAD_EXPLICIT_SCHED);
		pthread_attr_setschedpolicy(attributes, SCHED_FIFO);
		pthread_attr_setschedparam(attributes,
					   &(struct sched_param){ options->realtime_priority });
	}
	sigfillset(&signals);

	int r = pthread_attr_setsigmask_np(attributes, &signals);
	if (r != 0 || options->cpu == ANY_CPU)
		return -r;

	CPU_SET_S(options->cpu, sizeof(cpus), cpus);
	return -pthread_attr_setaffinity_np(attributes, sizeof(cpus), cpus);
}

int thread_start(const struct thread_options *options, void *(*run)(void *), void *argument,
		 pthread_t *ret)
{
	pthread_attr_t storage;
	pthread_t thread;

	pthread_attr_init(&storage);
	CLEANUP(pthread_attr_destroyp) pthread_attr_t *attributes = &storage;

	int r = set_attributes(attributes, options);
	if (r < 0)
		return r;
	r = pthread_create(&thread, attributes, run, argument);
	if (r != 0)
		return -r;

	pthread_setname_np(thread, options->name);
	*ret = thread;
	return 0;
}

void thread_shorten_slice(void)
{
	/* The kernel's struct sched_attr, whose header clashes with the C library's. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes = {
		.size = sizeof(attributes),
		.policy = SCHED_OTHER,
		.nice = getpriority(PRIO_PROCESS, 0),
		.runtime_ns = SHORTEST_SLICE_NS,
	};

	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void thread_stop(pthread_t thread, int stop_fd)
{
	large_cpu_set here = { 0 };

	/* This CPU is about to be free. */
	CPU_SET_S(sched_getcpu(), sizeof(here), here);
	pthread_setaffinity_np(thread, sizeof(here), here);
	eventfd_write(stop_fd, 1);
	pthread_join(thread, NULL);
}

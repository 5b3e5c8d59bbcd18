/* perf_ops for the running kernel. A perf_counter is a libperf evsel with one descriptor: libperf
 * closes all of an evsel's descriptors when one CPU fails, and does not say which CPU it was. */
#include "collectors/counters/perf_ops.h"

#include <vecmond/counters.h>

#include <errno.h>
#include <fcntl.h>
#include <perf/core.h>
#include <perf/cpumap.h>
#include <perf/evlist.h>
#include <perf/evsel.h>
#include <perf/threadmap.h>
#include <sys/resource.h>

DEFINE_CLEANUP(struct perf_cpu_map *, perf_cpu_map__put)
DEFINE_CLEANUP(struct perf_thread_map *, perf_thread_map__put)
DEFINE_CLEANUP(struct perf_evsel *, perf_evsel__delete)

static struct perf_evsel *evsel_of(struct perf_counter *counter)
{
	return (struct perf_evsel *)counter;
}

/* Counters could use up every descriptor, so they leave the last quarter to the rest of vecmond.
 * The kernel hands out the lowest free number, which therefore tells how many are taken. */
static bool descriptors_are_short(void)
{
	CLEANUP(closep) int next = open("/", O_PATH | O_CLOEXEC);
	struct rlimit limit;

	return next >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       (rlim_t)next >= limit.rlim_cur - limit.rlim_cur / 4;
}

static struct perf_evsel *new_evsel(const struct perf_request *request, struct perf_target target,
				    bool leads)
{
	/* libperf copies its own idea of the struct, which may be longer than our header's. */
	union {
		char room[256];
		struct perf_event_attr attr;
	} padded = { 0 };

	padded.attr = (struct perf_event_attr){
		.size = PERF_ATTR_SIZE_VER5,
		.type = request->type,
		.config = request->config[0],
		.config1 = request->config[1],
		.config2 = request->config[2],
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_user = request->exclude_user,
		.exclude_kernel = request->exclude_kernel,
		.exclude_hv = request->exclude_hv,
		.exclude_guest = request->exclude_guest,
		.precise_ip = request->precise_level,
		.sample_period = request->period,
		/* Keeps PEBS from batching, so that a read is up to date. */
		.wakeup_events = request->period != 0,
		.inherit = target.inherit,
		.disabled = leads,
		.enable_on_exec = leads && target.on_exec,
	};
	return perf_evsel__new(&padded.attr);
}

/* libperf can only make a whole list into a group, so the two share a list for a moment. */
static int join(struct perf_evsel *leader, struct perf_evsel *member)
{
	struct perf_evlist *list = perf_evlist__new();

	if (!list)
		return -ENOMEM;
	perf_evlist__add(list, leader);
	perf_evlist__add(list, member);
	perf_evlist__set_leader(list);
	perf_evlist__remove(list, member);
	perf_evlist__remove(list, leader);
	perf_evlist__delete(list);
	return 0;
}

static int open_evsel(struct perf_evsel *evsel, struct perf_target target)
{
	CLEANUP(perf_thread_map__putp)
	struct perf_thread_map *thread = perf_thread_map__new_dummy();
	CLEANUP(perf_cpu_map__putp) struct perf_cpu_map *cpu = NULL;

	if (!thread)
		return -ENOMEM;
	perf_thread_map__set_pid(thread, 0, target.pid);
	if (target.cpu >= 0) {
		char number[16];

		snprintf(number, sizeof(number), "%d", target.cpu);
		cpu = perf_cpu_map__new(number);
		if (!cpu)
			return -ENOMEM;
	}

	int r = perf_evsel__open(evsel, cpu, thread);
	if (r < 0)
		perf_evsel__close(evsel);
	return r;
}

static int libperf_open(const struct perf_ops *ops, const struct perf_request *request,
			struct perf_target target, struct perf_counter *leader,
			struct perf_counter **ret)
{
	(void)ops;
	if (descriptors_are_short())
		return -EMFILE;

	libperf_init(NULL); /* Silences it. */
	CLEANUP(perf_evsel__deletep) struct perf_evsel *evsel = new_evsel(request, target, !leader);
	if (!evsel)
		return -ENOMEM;

	int r = leader ? join(evsel_of(leader), evsel) : 0;
	if (r == 0)
		r = open_evsel(evsel, target);
	if (r < 0)
		return r;
	*ret = (struct perf_counter *)MOVE(evsel);
	return 0;
}

static int libperf_enable(struct perf_counter *leader, bool on)
{
	int r = on ? perf_evsel__enable(evsel_of(leader)) : perf_evsel__disable(evsel_of(leader));

	return r == 0 ? 0 : -EIO;
}

static int libperf_read(struct perf_counter *counter, struct reading *ret)
{
	struct perf_counts_values values;

	/* For an event in the error state, which reads as empty, libperf returns -errno as
	 * it is. */
	errno = EIO;
	int r = perf_evsel__read(evsel_of(counter), 0, 0, &values);
	if (r < 0)
		return r;
	*ret = (struct reading){ values.val, values.ena, values.run };
	return 0;
}

static void libperf_close(struct perf_counter *counter)
{
	perf_evsel__close(evsel_of(counter));
	perf_evsel__delete(evsel_of(counter));
}

const struct perf_ops perf_ops_libperf = {
	.open = libperf_open,
	.enable = libperf_enable,
	.read = libperf_read,
	.close = libperf_close,
};

#include "collectors/registers/bpf/programs.h"

#include "capture.skel.h"

#include <vecmond/host.h>
#include <vecmond/proc.h>
#include <vecmond/text.h>

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/mman.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define RING_BYTES_MIN (128 * 1024)
#define RING_BYTES_MAX (16 * 1024 * 1024)
#define STACK_SLOTS_MIN 32
#define STACK_SLOTS_MAX 128
#define VERDICTS_MAX 4096
#define LOAD_DESCRIPTORS 16

#define VERIFIER_LOG_END "-- END PROG LOAD LOG --"
#define VERIFIER_STATISTICS "\nprocessed "
#define VERIFIER_LINES_KEPT 2 /* The instruction that it refused, and why. */

/* The end of the verifier's log, if it has refused a program. libbpf's callback has no context. */
static _Thread_local char verifier_words[200];

static PRINTF(2, 0) int keep_verifier_words(enum libbpf_print_level level, const char *format,
					    va_list arguments)
{
	CLEANUP(freep) char *text = NULL;

	if (level != LIBBPF_WARN || !strstr(format, VERIFIER_LOG_END) ||
	    vasprintf(&text, format, arguments) < 0)
		return 0;

	char *end = strstr(text, VERIFIER_STATISTICS) ?: strstr(text, VERIFIER_LOG_END);
	char *start = end;

	*end = '\0';
	for (unsigned lines = 0; start > text && lines < VERIFIER_LINES_KEPT;)
		if (*--start == '\n') {
			*start = ' ';
			lines++;
		}
	TEXT_COPY(verifier_words, start);
	return 0;
}

/* Room for a second of every CPU's captures. */
static size_t choose_ring_bytes(const struct backend_setup *setup, size_t saved_bytes)
{
	uint64_t wanted = (uint64_t)cpu_list_count(host_online(setup->host)) * setup->rate_hz *
			  (sizeof(struct record) + saved_bytes);
	size_t size = RING_BYTES_MIN;

	while (size < wanted && size < RING_BYTES_MAX)
		size *= 2;
	return size;
}

/* Every CPU ticks at the same moment, so none may go without. */
static unsigned choose_stack_slots(const struct backend_setup *setup)
{
	unsigned cpus = cpu_list_count(host_online(setup->host));

	return MAX(MIN(2 * cpus, STACK_SLOTS_MAX), MAX(cpus, STACK_SLOTS_MIN));
}

static struct bpf_program *choose_tick(struct capture_bpf *object)
{
	/* Support for this helper is the same in every type of program that traces. */
	bool old = libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_find_vma, NULL) == 0;

	bpf_program__set_autoload(object->progs.vecmond_tick, !old);
	bpf_program__set_autoload(object->progs.vecmond_tick_old, old);
	return old ? object->progs.vecmond_tick_old : object->progs.vecmond_tick;
}

static void configure(struct programs *programs, const struct scope *scope,
		      const struct native *native)
{
	struct capture_bpf *object = programs->object;
	bool filter = scope_filters_cgroups(scope);

	object->rodata->saved_bytes = native->saved_bytes;
	object->rodata->compacted_bytes = native->compacted_bytes;
	object->rodata->tickets_per_wake = programs->stacks.slot_count / 4;
	object->rodata->page_bytes = programs->page_bytes;
	object->rodata->ring_bytes = programs->ring_bytes;
	object->rodata->sample_realtime = scope->realtime_tasks;
	object->rodata->target_pid = scope->target;
	object->rodata->filter_cgroups = filter;
	bpf_map__set_max_entries(object->maps.ring, programs->ring_bytes);
	bpf_map__set_max_entries(object->maps.meters, programs->meter_count);
	bpf_map__set_max_entries(object->maps.tickets, programs->stacks.slot_count);
	bpf_map__set_max_entries(object->maps.verdicts, filter ? VERDICTS_MAX : 1);
	bpf_map__set_max_entries(object->maps.family, scope->target ? FAMILY_THREADS_MAX : 1);
	bpf_program__set_autoload(object->progs.vecmond_judge, filter);
	bpf_program__set_autoload(object->progs.vecmond_fork, scope->target != 0);
}

static int run(const struct bpf_program *program, const void *arguments, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = arguments, .ctx_size_in = size);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &options) ?: (int)options.retval;
}

/* A child must not inherit a view of other people's registers. */
static void *map_memory(const struct bpf_map *map, size_t size, int protection, size_t offset)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, bpf_map__fd(map), (off_t)offset);

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_DONTFORK);
	return memory;
}

static size_t produced_bytes(const struct programs *programs)
{
	return programs->page_bytes + 2 * programs->ring_bytes;
}

/* libbpf's own reader does not say where it maps the ring, which madvise() needs to know. */
static int map_all(struct programs *programs)
{
	const struct capture_bpf *object = programs->object;

	madvise(object->rodata, sizeof(*object->rodata), MADV_DONTFORK);
	programs->meters =
		map_memory(object->maps.meters, programs->meter_count * sizeof(struct meter),
			   PROT_READ | PROT_WRITE, 0);
	programs->consumed =
		map_memory(object->maps.ring, programs->page_bytes, PROT_READ | PROT_WRITE, 0);
	programs->produced = map_memory(object->maps.ring, produced_bytes(programs), PROT_READ,
					programs->page_bytes);
	return programs->meters && programs->consumed && programs->produced ? 0 : -errno;
}

/* Short of descriptors, libbpf can fail as if the kernel lacked a feature. */
static int check_descriptors(void)
{
	int fds[LOAD_DESCRIPTORS];
	size_t count = 0;

	while (count < ARRAY_LEN(fds) && (fds[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
		count++;

	int r = count < ARRAY_LEN(fds) ? -errno : 0;
	while (count > 0)
		close(fds[--count]);
	return r;
}

static int load(struct programs *programs, const struct backend_setup *setup,
		const struct native *native)
{
	int possible = libbpf_num_possible_cpus();
	if (possible < 0)
		return possible;

	programs->meter_count = possible;
	programs->page_bytes = sysconf(_SC_PAGESIZE);
	programs->ring_bytes = choose_ring_bytes(setup, native->saved_bytes);
	programs->stacks.slot_count = choose_stack_slots(setup);
	programs->object = capture_bpf__open();
	if (!programs->object)
		return errno ? -errno : -ENOMEM;

	struct capture_bpf *object = programs->object;
	struct bpf_program *tick = choose_tick(object);

	configure(programs, setup->scope, native);

	int r = capture_bpf__load(object);
	if (r < 0)
		return r;

	programs->tick_fd = bpf_program__fd(tick);
	programs->grab_fd = bpf_program__fd(object->progs.vecmond_grab);
	programs->gap_fd = bpf_program__fd(object->progs.vecmond_gap);
	programs->gap_wishes_fd = bpf_map__fd(object->maps.gap_wishes);
	programs->stacks.wishes_holder_fd = bpf_map__fd(object->maps.wishes);
	programs->stacks.slots_holder_fd = bpf_map__fd(object->maps.stack_slots);
	programs->stacks.tickets_fd = bpf_map__fd(object->maps.tickets);
	r = run(object->progs.vecmond_adopt, NULL, 0);
	if (r == 0)
		r = capture_bpf__attach(object);
	if (r == 0)
		r = map_all(programs);
	return r < 0 ? r : backend_wake_on(setup, bpf_map__fd(object->maps.ring));
}

static int explain(int error, struct problem *problem)
{
	const char *remedy = "";

	if (error == -EPERM)
		remedy = "run as root or grant CAP_BPF and CAP_PERFMON; a seccomp filter or kernel "
			 "lockdown can also forbid BPF";
	else if (error == -EMFILE || error == -ENFILE)
		remedy = "raise the limit on open files";
	else if (error != -ENOMEM)
		remedy = "use Linux 5.15 or later, with BPF tracing";
	return problem_set_remedy(problem, error, remedy, "cannot load the BPF programs: %s%s%s",
				  strerror(-error), verifier_words[0] ? "; the verifier says:" : "",
				  verifier_words);
}

int programs_load(const struct backend_setup *setup, const struct native *native,
		  struct problem *problem, struct programs **ret)
{
	if (access(KERNEL_BTF, R_OK) < 0)
		return problem_set_remedy(problem, -ENOENT,
					  "use a kernel built with CONFIG_DEBUG_INFO_BTF=y, and "
					  "mount /sys",
					  "the kernel's BTF, " KERNEL_BTF ", is missing");

	CLEANUP(programs_freep) struct programs *programs = calloc(1, sizeof(*programs));
	if (!programs)
		return explain(-ENOMEM, problem);

	programs->loaded_ns = clock_ns(CLOCK_MONOTONIC);
	verifier_words[0] = '\0';
	libbpf_set_print(keep_verifier_words);

	int r = check_descriptors();
	if (r == 0)
		r = load(programs, setup, native);

	malloc_trim(0); /* libbpf has read and freed all of the kernel's BTF. */
	if (r < 0)
		return explain(r, problem);

	*ret = MOVE(programs);
	return 0;
}

void programs_drain(struct programs *programs, record_handler *handler, void *context)
{
	const char *data = (const char *)programs->produced + programs->page_bytes;
	unsigned long end = __atomic_load_n(programs->produced, __ATOMIC_ACQUIRE);

	for (unsigned long position = *programs->consumed; position < end;) {
		const char *header = data + (position & (programs->ring_bytes - 1));
		uint32_t size = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);

		if (size & BPF_RINGBUF_BUSY_BIT)
			return;
		handler(context, (const struct record *)(header + BPF_RINGBUF_HDR_SZ));
		position += roundup(BPF_RINGBUF_HDR_SZ + size, 8);
		__atomic_store_n(programs->consumed, position, __ATOMIC_RELEASE);
	}
}

void programs_judge_cgroup(struct programs *programs, const struct record_head *head, bool allowed)
{
	struct cgroup_verdict verdict = { head->task, head->kernel_tid, head->cgroup_id, allowed };

	run(programs->object->progs.vecmond_judge, &verdict, sizeof(verdict));
}

int programs_locate(struct programs *programs, uint64_t task, uint32_t tid)
{
	struct task_query query = { task, tid };

	int r = run(programs->object->progs.vecmond_locate, &query, sizeof(query));
	return r > 0 ? r - 1 : -ESRCH;
}

void programs_free(struct programs *programs)
{
	if (!programs)
		return;
	stack_pool_close(&programs->stacks);
	if (programs->meters)
		munmap(programs->meters, programs->meter_count * sizeof(struct meter));
	if (programs->consumed)
		munmap(programs->consumed, programs->page_bytes);
	if (programs->produced)
		munmap(programs->produced, produced_bytes(programs));
	capture_bpf__destroy(programs->object);
	free(programs);
}

/* Replays a running thread again and again, and prints a line for each try:
 *
 *   replay_driver TID TRIES
 *   OUTCOME CPU-NS STEPS PAGES INSTRUCTIONS FLOPS GAPS-NS ADDRESS [LOOP-FACTS]
 *
 * The address is where it stopped, or that of the hot loop. Like the daemon, it has the vector
 * registers only of a moment after the last sample. */
#include "collectors/registers/task/native.h"

#include <vecmond/replay.h>

#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define PERIOD_NS (50 * NS_PER_US)
#define RECORDS 4 /* The third is left out, so that the gaps differ. */
#define RING_BYTES (9 * 4096)
#define PERF_REGISTERS 0xff03ff /* In the order of struct record. */
#define ATTEMPTS_PER_TRY 30

struct record {
	struct perf_event_header header;
	uint64_t time_ns;
	uint64_t abi;
	uint64_t rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, rip, flags, r8_to_r15[8];
	uint64_t stack_asked;
	uint8_t stack[REPLAY_STACK_BYTES];
	uint64_t stack_size;
};

static bool read_page(void *context, uint64_t address, uint8_t *page)
{
	return process_vm_readv(*(pid_t *)context, &(struct iovec){ page, REPLAY_PAGE_BYTES }, 1,
				&(struct iovec){ (void *)address, REPLAY_PAGE_BYTES }, 1,
				0) == REPLAY_PAGE_BYTES;
}

static bool take_records(pid_t tid, struct record records[RECORDS])
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = PERIOD_NS,
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = PERF_REGISTERS,
		.sample_stack_user = REPLAY_STACK_BYTES,
		.disabled = 1,
		.exclude_kernel = 1,
	};
	CLEANUP(closep) int fd = syscall(SYS_perf_event_open, &attr, tid, -1, -1, 0);
	struct perf_event_mmap_page *ring =
		mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (ring == MAP_FAILED)
		return false;
	ioctl(fd, PERF_EVENT_IOC_REFRESH, RECORDS);
	for (int waits = 0; waits < 100 && ring->data_head < RECORDS * sizeof(*records); waits++)
		usleep(300);

	bool good = ring->data_head == RECORDS * sizeof(*records);

	memcpy(records, (uint8_t *)ring + ring->data_offset, RECORDS * sizeof(*records));
	munmap(ring, RING_BYTES);
	for (int i = 1; i < RECORDS; i++)
		good &= llabs((int64_t)(records[i].time_ns - records[i - 1].time_ns - PERIOD_NS)) <
			(int64_t)PERIOD_NS / 4;
	return good;
}

static struct replay_sample sample_of(const struct record *r, uint64_t ran_ns)
{
	struct replay_sample sample = {
		.ran_ns = ran_ns,
		.address = r->rip,
		.general = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp },
		.flags = r->flags,
		.stack_start = r->rsp,
		.stack_size = r->stack_size,
		.stack = r->stack,
	};

	memcpy(&sample.general[8], r->r8_to_r15, sizeof(r->r8_to_r15));
	return sample;
}

/* Adds what perf's samples lack. */
static void stop_and_read(pid_t tid, struct replay_sample samples[REPLAY_SAMPLES])
{
	static struct vector_registers vectors;
	struct capture capture = { .task.tid = tid };
	struct general_registers general = { 0 };
	struct native native;

	native_detect(&native);
	if (ptrace(PTRACE_SEIZE, tid, 0, 0) < 0 || ptrace(PTRACE_INTERRUPT, tid, 0, 0) < 0)
		return;
	waitpid(tid, NULL, __WALL);
	if (native_read_stopped(&native, &capture, &vectors) == 0)
		samples[REPLAY_SAMPLES - 1].registers = capture.in_kernel ? NULL : &vectors;
	native_read_general(tid, &general);
	ptrace(PTRACE_DETACH, tid, 0, 0);
	for (int i = 0; i < REPLAY_SAMPLES; i++)
		samples[i].thread_pointer = general.thread_pointer;
}

static void print_loop(const struct replay_loop *loop)
{
	printf(" passes=%" PRIu64 " entries=%" PRIu64 " fresh=%" PRIu64 " reach=%" PRIu64
	       " chain=%u%s%s%s%s%s%s%s",
	       loop->passes, loop->entries, loop->fresh_bytes, loop->reach_bytes,
	       loop->chain_cycles, loop->chain_is_sum ? " sum" : "",
	       loop->branches_on_data ? " branches" : "", loop->checks_root ? " checks-root" : "",
	       loop->loads_by_index ? " indexed-loads" : "",
	       loop->stores_by_index ? " indexed-stores" : "", loop->strided ? " strided" : "",
	       loop->calls ? " calls" : "");
}

static void try_once(struct replayer *replayer, pid_t tid, const struct record records[RECORDS])
{
	struct replay_sample samples[REPLAY_SAMPLES] = { sample_of(&records[0], 0),
							 sample_of(&records[1], PERIOD_NS),
							 sample_of(&records[3], 2 * PERIOD_NS) };
	struct replay_request request = { .samples = samples,
					  .memory = { read_page, &tid },
					  .steps_max = REPLAY_STEPS_DEFAULT,
					  .describe_loop = getenv("DESCRIBE_LOOP") };
	struct replay_result result;

	stop_and_read(tid, samples);

	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	replay(replayer, &request, &result);
	printf("%s %" PRIu64 " %" PRIu64 " %u %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIx64,
	       replay_outcome_name(result.outcome), clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns,
	       result.steps, result.pages_read, result.total.instructions,
	       replay_flops(&result.total), 3 * PERIOD_NS,
	       result.loop.found ? result.loop.address : result.stopped_at);
	if (result.loop.found)
		print_loop(&result.loop);
	putchar('\n');
}

int main(int argc, char **argv)
{
	static struct record records[RECORDS];
	CLEANUP(replayer_freep) struct replayer *replayer = NULL;

	if (argc != 3 || replayer_new(&replayer) < 0)
		return 2;

	pid_t tid = atoi(argv[1]);
	int left = atoi(argv[2]);

	for (int attempts = left * ATTEMPTS_PER_TRY; left > 0 && attempts > 0; attempts--) {
		usleep(1000 + attempts % 7 * 1000);
		if (take_records(tid, records)) {
			try_once(replayer, tid, records);
			left--;
		}
	}
	return left > 0;
}

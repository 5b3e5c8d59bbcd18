#include "collectors/registers/worker.h"

#include "collectors/registers/task/aim.h"

#include <vecmond/deadline.h>
#include <vecmond/gap_samples.h>
#include <vecmond/host.h>
#include <vecmond/thread.h>

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

#define QUEUE_MIN 64
#define QUEUE_MAX 4096
#define QUEUED_STACKS_MAX 128
#define STOP_PATIENCE_S 1

struct queued {
	struct capture capture;
	struct vector_registers registers;
	enum miss miss;
};

struct worker {
	const struct worker_job *job;
	void *state;
	struct scope *scope;
	pthread_t thread;
	atomic_uint users;
	int stop_fd;
	int wake_fd;
	atomic_uint overruns[CPUS_MAX];

	pthread_mutex_t wishes_lock;
	struct stack_wishes wishes;
	atomic_uint stacks; /* In the queue. */

	atomic_uint gap_wishes[GAP_WISHES];
	_Atomic(struct gap_samples *) gap; /* Waits for the next drain. */
	gap_handler *on_gap;
	void *gap_context;

	atomic_size_t produced;
	atomic_size_t consumed;
	size_t capacity;
	struct queued queue[];
};

static const struct captured_stack *keep_stack(struct worker *worker,
					       const struct captured_stack *stack)
{
	if (!stack || worker->stacks >= QUEUED_STACKS_MAX)
		return NULL;

	struct captured_stack *copy = malloc(sizeof(*copy) + stack->size);
	if (!copy)
		return NULL;

	*copy = *stack;
	copy->bytes = memcpy(copy + 1, stack->bytes, stack->size);
	worker->stacks++;
	return copy;
}

static void drop_oldest(struct worker *worker)
{
	const struct capture *capture = &worker->queue[worker->consumed % worker->capacity].capture;

	worker->stacks -= (capture->stack != NULL) + (capture->waiting_stack != NULL);
	free((void *)capture->stack);
	free((void *)capture->waiting_stack);
	worker->consumed++;
}

static void worker_unref(struct worker *worker)
{
	if (--worker->users > 0)
		return;
	worker->job->release(worker->state);
	while (worker->consumed != worker->produced)
		drop_oldest(worker);
	free(worker->gap);
	stack_wishes_clear(&worker->wishes);
	scope_free(worker->scope);
	closep(&worker->stop_fd);
	closep(&worker->wake_fd);
	free(worker);
}

DEFINE_CLEANUP(struct worker *, worker_unref)

static void *run_job(void *argument)
{
	struct worker *worker = argument;

	thread_shorten_slice();
	worker->job->run(worker, worker->state);
	worker_unref(worker);
	return NULL;
}

static int launch(struct worker *worker, const struct backend_setup *setup)
{
	struct thread_options options = { .name = worker->job->name, .cpu = ANY_CPU };

	worker->stop_fd = eventfd(0, EFD_CLOEXEC);
	worker->wake_fd = eventfd(0, EFD_CLOEXEC);
	if (worker->stop_fd < 0 || worker->wake_fd < 0)
		return -errno;

	int r = scope_copy(setup->scope, &worker->scope);
	if (r == 0)
		r = backend_wake_on(setup, worker->wake_fd);
	if (r < 0)
		return r;

	worker->users++;
	r = thread_start(&options, run_job, worker, &worker->thread);
	if (r < 0)
		worker->users--;
	return r;
}

int worker_start(const struct backend_setup *setup, const struct worker_job *job, void *state,
		 struct problem *problem, struct worker **ret)
{
	size_t capacity = cpu_list_count(host_online(setup->host)) * setup->rate_hz / 8;

	capacity = MIN(MAX(capacity, QUEUE_MIN), QUEUE_MAX);
	CLEANUP(worker_unrefp)
	struct worker *worker = calloc(1, sizeof(*worker) + capacity * sizeof(struct queued));
	if (!worker) {
		job->release(state);
		return problem_set(problem, -ENOMEM, "out of memory");
	}

	worker->job = job;
	worker->state = state;
	worker->on_gap = setup->on_gap;
	worker->gap_context = setup->gap_context;
	worker->users = 1;
	pthread_mutex_init(&worker->wishes_lock, NULL);
	worker->capacity = capacity;
	*ret = worker;

	int r = launch(worker, setup);
	if (r < 0)
		return problem_set(problem, r, "cannot start a thread: %s", strerror(-r));

	worker = NULL;
	return 0;
}

void worker_drain(struct worker *worker, capture_sink *sink, void *context)
{
	for (size_t end = worker->produced; worker->consumed != end; drop_oldest(worker)) {
		const struct queued *queued = &worker->queue[worker->consumed % worker->capacity];

		sink(context, &queued->capture, queued->miss);
	}

	CLEANUP(freep) struct gap_samples *gap = atomic_exchange(&worker->gap, NULL);

	if (gap)
		worker->on_gap(worker->gap_context, gap);
}

uint64_t worker_take_overruns(struct worker *worker, unsigned cpu)
{
	return atomic_exchange(&worker->overruns[cpu], 0);
}

void worker_want_stacks(struct worker *worker, const struct stack_wishes *wishes)
{
	pthread_mutex_lock(&worker->wishes_lock);
	stack_wishes_copy(wishes, &worker->wishes);
	pthread_mutex_unlock(&worker->wishes_lock);
}

void worker_want_gap(struct worker *worker, uint32_t tid)
{
	worker->gap_wishes[tid % GAP_WISHES] = tid;
}

void worker_stop(struct worker *worker)
{
	struct timespec deadline;

	eventfd_write(worker->stop_fd, 1);
	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline.tv_sec += STOP_PATIENCE_S;
	if (pthread_timedjoin_np(worker->thread, NULL, &deadline) != 0)
		pthread_detach(worker->thread);
	worker_unref(worker);
}

const struct scope *worker_scope(const struct worker *worker)
{
	return worker->scope;
}

int worker_stop_fd(const struct worker *worker)
{
	return worker->stop_fd;
}

bool worker_sleep(struct worker *worker, uint64_t time_ns)
{
	struct timespec time = timespec_of(time_ns);

	return ppoll(&(struct pollfd){ worker->stop_fd, POLLIN, 0 }, 1, &time, NULL) <= 0;
}

struct stack_wish worker_stack_wish(struct worker *worker, uint32_t pid)
{
	pthread_mutex_lock(&worker->wishes_lock);
	struct stack_wish wish = stack_wishes_find(&worker->wishes, pid);
	pthread_mutex_unlock(&worker->wishes_lock);
	return wish;
}

void worker_put(struct worker *worker, const struct capture *capture, enum miss miss)
{
	struct queued *queued = &worker->queue[worker->produced % worker->capacity];
	size_t waiting = worker->produced - worker->consumed;

	if (waiting == worker->capacity) {
		worker_count_overruns(worker, capture->cpu, 1);
		return;
	}

	queued->capture = *capture;
	queued->capture.stack = keep_stack(worker, capture->stack);
	queued->capture.waiting_stack = keep_stack(worker, capture->waiting_stack);
	queued->miss = miss;
	if (capture->registers) {
		queued->registers = *capture->registers;
		queued->capture.registers = &queued->registers;
	}
	worker->produced++;
	if (waiting >= worker->capacity / 2 || worker->stacks >= QUEUED_STACKS_MAX / 2)
		eventfd_write(worker->wake_fd, 1);
}

bool worker_take_gap_wish(struct worker *worker, uint32_t tid)
{
	unsigned wished = tid;

	return atomic_compare_exchange_strong(&worker->gap_wishes[tid % GAP_WISHES], &wished, 0);
}

void worker_put_gap(struct worker *worker, const struct gap_samples *samples)
{
	struct gap_samples *copy = worker->gap ? NULL : malloc(sizeof(*copy));

	if (!copy)
		return;
	*copy = *samples;
	worker->gap = copy;
	eventfd_write(worker->wake_fd, 1);
}

void worker_count_overruns(struct worker *worker, unsigned cpu, uint64_t count)
{
	worker->overruns[cpu] += count;
}

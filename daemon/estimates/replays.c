#include "daemon/estimates/replays.h"

#include "daemon/estimates/page_reader.h"

#include <vecmond/work_queue.h>

#include <errno.h>
#include <string.h>

#define WAITING_MAX 16 /* Each holds about 20 KiB. */

struct replays {
	struct work_queue *queue;
	replay_listener *listener;
	void *context;
	size_t waiting;
};

struct replay_work {
	struct work work;
	struct replays *replays; /* Not for the worker. */
	struct replay_order order;
	struct gap_samples samples;
	struct replay_report report;
};

static int replay_samples(struct replayer *replayer, struct replay_work *job)
{
	CLEANUP(page_reader_close)
	struct page_reader reader = page_reader_open((pid_t)job->samples.task.tid);
	struct replay_sample samples[REPLAY_SAMPLES];
	const struct replay_request request = { .samples = samples,
						.memory = { page_reader_read, &reader },
						.steps_max = job->order.steps_max,
						.vdso = page_reader_find_vdso(&reader),
						.stay_in_call = job->order.stay_in_call,
						.describe_loop = job->order.describe_loop };

	for (size_t i = 0; i < REPLAY_SAMPLES; i++) {
		const struct gap_sample *taken = &job->samples.samples[i];

		samples[i] = taken->state;
		samples[i].stack = taken->stack;
		samples[i].registers = taken->has_registers ? &taken->registers : NULL;
	}
	if (reader.error == 0)
		replay(replayer, &request, &job->report.result);
	return job->report.result.outcome == REPLAY_COUNTED && job->report.result.steps > 0
		       ? 0
		       : reader.error;
}

static void run(struct work *work, void *tools)
{
	struct replay_work *job = (struct replay_work *)work;
	struct replayer **replayer = tools;
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int r = *replayer ? 0 : replayer_new(replayer);

	job->report.error = r < 0 ? r : replay_samples(*replayer, job);
	job->report.cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

static void finish(struct work *work, bool done)
{
	static const struct replay_report timed_out = { .error = -ETIMEDOUT };
	const struct replay_work *job = (struct replay_work *)work;
	struct replays *replays = job->replays;

	replays->waiting--;
	replays->listener(replays->context, &job->samples, done ? &job->report : &timed_out);
}

static void put_away(void *tools)
{
	replayer_free(*(struct replayer **)tools);
}

int replays_new(replay_listener *listener, void *context, struct replays **ret)
{
	static const struct work_options options = { .thread_name = "vecmond-replay",
						     .patience_ns = NS_PER_S,
						     .deadline_ns = 2 * NS_PER_S,
						     .tools_size = sizeof(struct replayer *),
						     .put_away = put_away,
						     .idle_ns = 60 * NS_PER_S };
	CLEANUP(freep) struct replays *replays = calloc(1, sizeof(*replays));
	if (!replays)
		return -ENOMEM;

	int r = work_queue_new(&options, &replays->queue);
	if (r < 0)
		return r;

	replays->listener = listener;
	replays->context = context;
	*ret = MOVE(replays);
	return 0;
}

int replays_add(struct replays *replays, const struct gap_samples *samples,
		struct replay_order order)
{
	if (replays->waiting >= WAITING_MAX)
		return -EBUSY;

	struct replay_work *job = calloc(1, sizeof(*job));
	if (!job)
		return -ENOMEM;

	job->work = (struct work){ .run = run,
				   .finish = finish,
				   .subject = samples->task.pid,
				   .user = samples->task.uid,
				   .can_wait = true };
	job->replays = replays;
	job->order = order;
	job->samples = *samples;
	replays->waiting++;
	work_queue_add(replays->queue, &job->work);
	return 0;
}

void replays_collect(struct replays *replays, uint64_t wait_ns)
{
	if (replays->waiting > 0 && work_queue_collect(replays->queue) > 0 && wait_ns > 0)
		work_queue_wait(replays->queue, wait_ns);
}

void replays_free(struct replays *replays)
{
	if (!replays)
		return;
	work_queue_free(replays->queue);
	free(replays);
}

#include "daemon/os/log.h"
#include "daemon/resolver/worker.h"

#include <vecmond/array.h>
#include <vecmond/shares.h>
#include <vecmond/text.h>
#include <vecmond/work_queue.h>

#include <errno.h>

#define PATIENCE_NS NS_PER_S
#define DEADLINE_NS (10 * NS_PER_S)
#define IDLE_NS (20 * NS_PER_S) /* Longer than between two scrapes of a profile. */
#define WARNING_PAUSE_NS (600 * NS_PER_S)

/* Samples of two threads that are this close in time were taken by the same tick. */
#define SAME_TICK_NS (400 * NS_PER_US)

/* The queue is in three parts, so that a profile never keeps a finding from its names. A job counts
 * for its size or for the least below. That lets in some 256 questions, or 2,048 stacks: with more,
 * the last would be named too late for its profile. */
enum part { PART_QUESTIONS, PART_FINDING_STACKS, PART_PROFILE_STACKS, PART_COUNT };
#define PART_BYTES (14 << 20)
#define QUESTION_BYTES_MIN (48 << 10)
#define STACK_BYTES_MIN (6 << 10)

struct resolver {
	struct work_queue *queue;
	struct named_stack *(*work)(struct worker *worker, struct answer *answer);
	struct known_files *known;
	struct job **batch; /* Questions about stacks that the queue has yet to get. */
	size_t batch_count;
	uint32_t bytes[PART_COUNT];
	struct shares shares[PART_COUNT];
	uint64_t warn_from_ns;
};

/* A copy of what the worker needs of a capture. The bytes of its stacks follow. */
struct capture_copy {
	struct capture capture;
	struct captured_stack stacks[2];
};

struct job {
	struct work work;
	struct resolver *resolver;
	answer_handler *handler;
	void *context;
	enum part part;
	struct holder holder;
	uint32_t size;
	uint32_t charge;

	/* The worker's, but for answer.question, which both sides only read. */
	struct named_stack *(*answer_with)(struct worker *worker, struct answer *answer);
	struct known_files *known;
	struct answer answer;
	struct named_stack *frames;
	struct capture_copy copy[];
};

static void run_job(struct work *work, void *tools)
{
	struct job *job = (struct job *)work;
	struct worker *worker = tools;

	worker->known = job->known;
	job->frames = job->answer_with(worker, &job->answer);
}

static void warn_of_delay(struct resolver *resolver, const struct task_identity *task)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (now_ns < resolver->warn_from_ns)
		return;
	resolver->warn_from_ns = now_ns + WARNING_PAUSE_NS;
	log_warning("The files of process %u did not answer in time, as on a stalled mount. Its "
		    "names will be looked up again",
		    task->pid);
}

static void finish_job(struct work *work, bool done)
{
	struct job *job = (struct job *)work;

	job->resolver->bytes[job->part] -= job->charge;
	shares_give_back_amount(&job->resolver->shares[job->part], job->holder, job->charge);
	if (done) {
		job->handler(job->context, &job->answer);
		return;
	}

	struct answer bare = { .question = job->answer.question, .incomplete = true };
	CLEANUP(freep) struct named_stack *frames = answer_without_worker(&bare);

	if (job->part == PART_QUESTIONS)
		warn_of_delay(job->resolver, &bare.question.task);
	job->handler(job->context, &bare);
}

/* A stack holds other people's secrets. */
static void release_job(struct work *work)
{
	struct job *job = (struct job *)work;

	known_files_unref(job->known);
	free(job->frames);
	explicit_bzero(job, job->size);
	free(job);
}

static size_t size_of_copy(const struct capture *capture)
{
	return sizeof(struct capture_copy) + (capture->stack ? capture->stack->size : 0) +
	       (capture->waiting_stack ? capture->waiting_stack->size : 0);
}

/* Returns the room that is left. */
static uint8_t *move_stack(const struct captured_stack **stack, struct captured_stack *copy,
			   uint8_t *room)
{
	if (!*stack)
		return room;
	*copy = **stack;
	*stack = copy;
	copy->bytes = memcpy(room, copy->bytes, copy->size);
	return room + copy->size;
}

static const struct capture *copy_capture(const struct capture *capture, struct capture_copy *copy)
{
	copy->capture = (struct capture){ .task = capture->task,
					  .time_ns = capture->time_ns,
					  .in_kernel = capture->in_kernel,
					  .isa = capture->isa,
					  .location = capture->location,
					  .code = capture->code,
					  .stack = capture->stack,
					  .waiting_stack = capture->waiting_stack };

	uint8_t *room = move_stack(&copy->capture.stack, &copy->stacks[0], (uint8_t *)(copy + 1));
	move_stack(&copy->capture.waiting_stack, &copy->stacks[1], room);
	return &copy->capture;
}

static enum part part_for(const struct question *question)
{
	if (question->type != QUESTION_STACK)
		return PART_QUESTIONS;
	return question->for_profile ? PART_PROFILE_STACKS : PART_FINDING_STACKS;
}

static int make_job(struct resolver *resolver, const struct question *question,
		    answer_handler *handler, void *context, struct job **ret)
{
	enum part part = part_for(question);
	size_t size =
		sizeof(struct job) + (part == PART_QUESTIONS ? 0 : size_of_copy(question->capture));
	size_t charge = MAX(size, part == PART_QUESTIONS ? QUESTION_BYTES_MIN : STACK_BYTES_MIN);
	struct holder holder = holder_of(question->task.uid, "");
	size_t room = PART_BYTES - resolver->bytes[part];

	if (charge > room || !shares_may_grow(&resolver->shares[part], holder, room))
		return -EBUSY;

	struct job *job = malloc(size);
	if (!job)
		return -ENOMEM;
	*job = (struct job){
		.work = { run_job, finish_job, release_job, .subject = question->task.pid,
			  .user = question->task.uid, .can_wait = question->for_profile },
		.resolver = resolver,
		.handler = handler,
		.context = context,
		.part = part,
		.holder = holder,
		.size = (uint32_t)size,
		.charge = (uint32_t)charge,
		.answer.question = *question,
		.answer_with = resolver->work,
		.known = known_files_ref(resolver->known),
	};
	if (part != PART_QUESTIONS)
		job->answer.question.capture = copy_capture(question->capture, job->copy);
	resolver->bytes[part] += job->charge;
	shares_take_amount(&resolver->shares[part], holder, job->charge);
	*ret = job;
	return 0;
}

int resolver_ask(struct resolver *resolver, const struct question *question,
		 answer_handler *handler, void *context)
{
	struct job *job;

	int r = make_job(resolver, question, handler, context, &job);
	if (r < 0)
		return r;
	if (question->type == QUESTION_STACK &&
	    ARRAY_APPEND(resolver->batch, resolver->batch_count))
		resolver->batch[resolver->batch_count - 1] = job;
	else
		work_queue_add(resolver->queue, &job->work);
	return 0;
}

int resolver_ask_now(struct resolver *resolver, const struct question *question,
		     answer_handler *handler, void *context)
{
	struct job *job;

	int r = make_job(resolver, question, handler, context, &job);
	if (r >= 0)
		work_queue_do_now(resolver->queue, &job->work);
	return r;
}

/* A pool's worker borrows the calling thread's last stack, which must be that of the same tick.
 * The stacks of one process stay together, since they share most of their frames. */
static int callers_first(const void *left, const void *right)
{
	const struct capture *a = (*(struct job *const *)left)->answer.question.capture,
			     *b = (*(struct job *const *)right)->answer.question.capture;
	uint64_t a_ns = a->time_ns + (a->task.tid != a->task.pid) * SAME_TICK_NS;
	uint64_t b_ns = b->time_ns + (b->task.tid != b->task.pid) * SAME_TICK_NS;

	if (a->task.pid != b->task.pid)
		return a->task.pid < b->task.pid ? -1 : 1;
	return (a_ns > b_ns) - (a_ns < b_ns);
}

static void queue_batch(struct resolver *resolver)
{
	if (resolver->batch_count == 0)
		return;
	qsort((void *)resolver->batch, resolver->batch_count, sizeof(*resolver->batch),
	      callers_first);
	for (size_t i = 0; i < resolver->batch_count; i++)
		work_queue_add(resolver->queue, &resolver->batch[i]->work);
	free((void *)MOVE(resolver->batch));
	resolver->batch_count = 0;
}

void resolver_advance(struct resolver *resolver)
{
	work_queue_collect(resolver->queue);
	queue_batch(resolver);
}

void resolver_wait(struct resolver *resolver, uint64_t wait_ns)
{
	queue_batch(resolver);
	work_queue_wait(resolver->queue, wait_ns);
}

int resolver_fd(const struct resolver *resolver)
{
	return work_queue_fd(resolver->queue);
}

int resolver_new_with(const struct resolver_options *options, struct resolver **ret)
{
	const struct work_options for_queue = { .thread_name = "vecmond-resolve",
						.patience_ns = options->patience_ns,
						.deadline_ns = options->deadline_ns,
						.tools_size = sizeof(struct worker),
						.pause = worker_close_files,
						.pause_ns = HOLD_SECONDS * NS_PER_S,
						.put_away = worker_done,
						.idle_ns = options->idle_ns };
	CLEANUP(resolver_freep) struct resolver *resolver = calloc(1, sizeof(*resolver));
	if (!resolver)
		return -ENOMEM;

	resolver->work = options->work;
	resolver->known = known_files_new();
	int r = resolver->known ? work_queue_new(&for_queue, &resolver->queue) : -ENOMEM;
	if (r >= 0)
		*ret = MOVE(resolver);
	return r;
}

int resolver_new(struct resolver **ret)
{
	const struct resolver_options options = { worker_answer, PATIENCE_NS, DEADLINE_NS,
						  IDLE_NS };

	return resolver_new_with(&options, ret);
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	while (resolver->batch_count > 0)
		release_job(&resolver->batch[--resolver->batch_count]->work);
	free((void *)resolver->batch);
	work_queue_free(resolver->queue);
	known_files_unref(resolver->known);
	free(resolver);
}

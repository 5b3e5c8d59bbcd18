#include "daemon/commands/stat/births.h"

#include "daemon/resolver/resolver.h"

#include <vecmond/array.h>
#include <vecmond/hash.h>
#include <vecmond/inspect.h>
#include <vecmond/text.h>

#include <errno.h>

/* A solver that checks its results does so every few steps, and then takes a moment to exit. */
#define FAILURE_DELAY_MAX_NS (2 * NS_PER_S)
#define EXIT_OF_TIMEOUT 124	    /* timeout(1) has ended its command. */
#define HELD_MIN_NS (2 * NS_PER_MS) /* Less than this is the ordinary cost of a trap. */

static void note_blind(void *context, const char *where)
{
	struct births *births = context;
	string_id id = string_intern(&births->strings, where);

	for (size_t i = 0; i < births->blind_count; i++)
		if (births->blind[i] == id)
			return;
	if (id && births->blind_count < BLIND_MAX)
		births->blind[births->blind_count++] = id;
}

/* Reading a large library's symbols can take a second, which must not look like a gap between two
 * events of the command's. */
static void discount_wait(struct births *births, uint64_t since_ns)
{
	uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - since_ns;

	births->held_ns += waited_ns > HELD_MIN_NS ? waited_ns : 0;
}

static uint64_t own_now_ns(const struct births *births)
{
	return clock_ns(CLOCK_MONOTONIC) - births->began_ns - births->held_ns;
}

/* A process that was ended from outside has not failed. */
static bool is_failure(int status)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGKILL, SIGPIPE, SIGTERM };

	for (size_t i = 0; i < ARRAY_LEN(endings); i++)
		if (status == 128 + endings[i])
			return false;
	return status != 0 && status != EXIT_OF_TIMEOUT;
}

static bool is_recent(const struct births *births, uint64_t own_ns)
{
	return own_now_ns(births) < own_ns + FAILURE_DELAY_MAX_NS;
}

static void take_exit(void *context, pid_t pid, int status)
{
	struct births *births = context;

	if (!is_failure(status))
		return;
	for (size_t i = 0; i < births->count; i++) {
		struct birth *birth = &births->each[i];

		if (birth->pid == (uint32_t)pid && is_recent(births, birth->own_ns))
			birth->before_failure = true;
		if (birth->trapped_pid == pid &&
		    (status == 128 + SIGFPE || is_recent(births, birth->trapped_own_ns)))
			birth->fatal = true;
	}
}

/* The process that finds the NaN and fails need not be the one that made it. */
void births_note_end(struct births *births, int status)
{
	births->command_failed = is_failure(status);
	for (size_t i = 0; births->command_failed && i < births->count; i++)
		births->each[i].before_failure |= is_recent(births, births->each[i].own_ns);
}

static void ask_now(struct births *births, const struct question *question, answer_handler *handler,
		    void *context)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	resolver_ask_now(births->resolver, question, handler, context);
	discount_wait(births, now_ns);
}

static void take_layout(void *context, const struct answer *answer)
{
	*(struct python_layout *)context = answer->layout;
}

static void find_python(void *context, const struct task_identity *task, struct python_layout *ret)
{
	ask_now(context, &(struct question){ QUESTION_LAYOUT, .task = *task }, take_layout, ret);
}

static void take_stack(void *context, const struct answer *answer)
{
	*(struct named_stack **)context = answer->stack ? named_stack_copy(answer->stack) : NULL;
}

static struct named_stack *name_capture(struct births *births, const struct capture *capture)
{
	struct named_stack *stack = NULL;

	if (capture)
		ask_now(births,
			&(struct question){ QUESTION_STACK, .task = capture->task,
					    .capture = capture, .own_thread_only = true },
			take_stack, (void *)&stack);
	return stack;
}

static uint64_t key_of(const struct newborn *newborn, const struct capture *capture,
		       const struct named_stack *stack)
{
	uint64_t key = hash_string(HASH_START, newborn->operation);

	if (stack->caller == NO_CALLER)
		return hash_bytes(hash_string(key, capture->location.name),
				  &capture->location.offset, sizeof(capture->location.offset));

	const struct named_frame *caller = &stack->frames[stack->caller];
	uint64_t place = caller->line ?: caller->offset;

	key = hash_string(hash_string(key, caller->file), caller->object);
	return key ^ place;
}

static struct site site_of(struct string_table *strings, const struct capture *capture,
			   const struct named_stack *stack)
{
	const struct named_frame *leaf = stack->frames;
	char instruction[96];

	inspect_format(capture, 0, instruction, sizeof(instruction));
	struct site site = { .offset = capture->location.offset,
			     .instruction = string_intern(strings, instruction) };

	if (capture->location.mapping != MAPPING_FILE)
		site.offset = 0;
	site.object = string_intern(strings, stack->count ? leaf->object : capture->location.name);
	if (stack->count == 0)
		return site;
	site.build_id = string_intern(strings, leaf->build_id);
	site.function = string_intern(strings, leaf->function);
	site.file = string_intern(strings, leaf->file);
	site.line = leaf->line;
	return site;
}

/* NULL if there is no room for another. */
static struct birth *find_or_add(struct births *births, const struct capture *capture,
				 const struct newborn *newborn, const struct named_stack *stack)
{
	uint64_t key = key_of(newborn, capture, stack);

	for (size_t i = 0; i < births->count; i++)
		if (births->each[i].key == key)
			return &births->each[i];
	if (births->count == TRACER_MARKS_MAX || !ARRAY_APPEND(births->each, births->count))
		return NULL;

	struct birth *birth = &births->each[births->count - 1];

	*birth = (struct birth){
		.first = *newborn,
		.key = key,
		.first_ns = capture->time_ns - births->began_ns,
		.own_ns = own_now_ns(births),
		.pid = capture->task.pid,
		.tid = capture->task.tid,
		.site = site_of(&births->strings, capture, stack),
		.stack = named_stack_intern(stack, &births->strings),
	};
	return birth;
}

/* Sets *ret_plain if the instruction and the Python frames alone decide which birth it is. */
static struct birth *identify(struct births *births, const struct capture *capture,
			      const struct newborn *newborn, bool *ret_plain)
{
	CLEANUP(freep) struct named_stack *own = name_capture(births, capture);
	CLEANUP(freep) struct named_stack *starter = NULL;
	struct named_stack stack = { .caller = NO_CALLER, .note = "It could not be unwound." };

	if (own)
		stack = *own;
	if (own && own->caller == NO_CALLER) {
		starter = name_capture(births, tracer_capture_starter(births->tracer));
		if (starter)
			named_stack_join(&stack, starter, true);
	}

	*ret_plain = own && own->caller != NO_CALLER &&
		     (own->caller == 0 || own->frames[own->caller].language == LANGUAGE_PYTHON);
	return find_or_add(births, capture, newborn, &stack);
}

static uint64_t hash_of_trap(const struct capture *capture, const struct newborn *newborn)
{
	const struct python_chain *chain = &capture->stack->python;
	uint64_t hash = hash_string(HASH_START, newborn->operation);

	hash = hash_bytes(hash, &capture->task.pid, sizeof(capture->task.pid));
	hash = hash_bytes(hash, &capture->task.exec_id, sizeof(capture->task.exec_id));
	hash = hash_bytes(hash, &capture->location.address, sizeof(capture->location.address));
	for (size_t i = 0; i < chain->count; i++)
		hash = hash_bytes(hash, &chain->frames[i], offsetof(struct python_frame, owner));
	return hash;
}

static struct birth_receipt take_newborn(void *context, const struct capture *capture,
					 const struct newborn *newborn)
{
	struct births *births = context;
	uint64_t hash = hash_of_trap(capture, newborn);
	struct shortcut *shortcut = &births->shortcuts[(hash >> 32) % SHORTCUTS];
	bool is_plain = false;
	struct birth *birth = shortcut->hash == hash
				      ? &births->each[shortcut->birth]
				      : identify(births, capture, newborn, &is_plain);

	if (birth && is_plain)
		*shortcut = (struct shortcut){ hash, birth - births->each };
	if (!birth) {
		note_blind(births, "There were births at too many places to list the later ones.");
		return (struct birth_receipt){ 0 };
	}
	if (newborn->own_trap) {
		birth->trapped_pid = (pid_t)capture->task.pid;
		birth->trapped_own_ns = own_now_ns(births);
	}
	birth->count += newborn->lanes;
	birth->marked |= newborn->markable;
	birth->first.infinities |= newborn->infinities;
	return (struct birth_receipt){ birth - births->each + 1, birth->events++ };
}

static void take_sample(void *context, const struct capture *capture)
{
	struct births *births = context;
	struct observation seen = { 0 };
	struct nan_marks marks = { 0 };
	uint64_t time_ns = capture->time_ns - births->began_ns;

	inspect(capture, &seen);
	if (capture->registers->x87_in_use && seen.lanes > 0)
		note_blind(births,
			   "The command does x87 arithmetic (long double), which does not trap.");
	if (seen.lanes == 0)
		return;

	struct spread_sample sample = { .time_ns = time_ns,
					.own_ns = time_ns - MIN(time_ns, births->held_ns),
					.nan = seen.nan.lanes > 0,
					.inf = seen.inf.lanes > 0,
					.generated = seen.nan.traits & TRAIT_GENERATED };
	unsigned most = 0;

	if (sample.nan)
		inspect_marks(capture, &marks);
	for (size_t i = 0; i < marks.count; i++) {
		unsigned mark = tracer_mark_of(marks.each[i].mark);

		births->spread.marks_seen[mark] |= (seen.nan.traits & TRAIT_FED) != 0;
		if (mark && marks.each[i].lanes > most) {
			most = marks.each[i].lanes;
			sample.mark = mark;
		}
	}
	spread_add(&births->spread, &sample);
}

int births_start(struct births *births, struct problem *problem)
{
	struct tracer_listener listener = { find_python, take_newborn, take_sample,
					    take_exit,	 note_blind,   births };

	int r = tracer_new(&listener, problem, &births->tracer);
	if (r < 0)
		return r;
	note_blind(births, "Nothing traps in approximations such as rsqrt, in BF16 or AMX "
			   "instructions, or where a library returns a NaN or Inf as a constant.");
	return 0;
}

void births_done(struct births *births)
{
	tracer_free(births->tracer);
	spread_done(&births->spread);
	string_table_done(&births->strings);
	free(births->each);
}

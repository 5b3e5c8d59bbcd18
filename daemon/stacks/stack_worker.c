#include "daemon/stacks/stack_worker.h"

#include "daemon/resolver/perf_map.h"
#include "daemon/stacks/frame_list.h"
#include "daemon/stacks/process_code.h"
#include "daemon/stacks/unwind.h"

#include <vecmond/authorship.h>

#include <malloc.h>

#define DEADLINE_NS (10 * NS_PER_S)
#define IDLE_NS (20 * NS_PER_S) /* Longer than between two scrapes of a profile. */
#define MAP_LIFE_NS (30 * NS_PER_S)
#define CALL_LIFE_NS NS_PER_S

struct stack_worker {
	struct symbolizer symbolizer;
	struct rule_cache rules;
	struct address_spaces spaces;

	/* For one stack, and too large for the thread's own. */
	struct native_stack native;
	const struct named_offset *names[NATIVE_FRAMES_MAX];
	struct jit_name jit_names[NATIVE_FRAMES_MAX];
	struct frame_list list;
	struct python_calls python;
};

struct stack_job *stack_job_new(enum job_purpose purpose, const struct capture *capture)
{
	const struct captured_stack *const stacks[] = { capture->stack, capture->waiting_stack };
	unsigned count = !stacks[0] ? 0 : !stacks[1] ? 1 : 2;
	size_t size = sizeof(struct stack_job);

	for (unsigned i = 0; i < count; i++)
		size += sizeof(*stacks[i]) + stacks[i]->size;

	struct stack_job *job = malloc(size);
	if (!job)
		return NULL;
	*job = (struct stack_job){ .work = { .size = size, .pid = capture->task.pid },
				   .purpose = purpose,
				   .task = capture->task,
				   .isa = capture->isa,
				   .time_ns = capture->time_ns,
				   .location = capture->location,
				   .stack_count = count };

	uint8_t *bytes = (uint8_t *)&job->stacks[count];
	for (unsigned i = 0; i < count; i++) {
		job->stacks[i] = *stacks[i];
		bytes = mempcpy(bytes, stacks[i]->bytes, stacks[i]->size);
	}
	return job;
}

void stack_job_free(struct stack_job *job)
{
	free(job->named);
	explicit_bzero(job, job->work.size);
	free(job);
}

static bool refresh(struct process_code *code)
{
	bool read = address_space_reread(code->space);

	if (read)
		process_code_find_python(code);
	return read;
}

/* Names all the frames of one region, of which this is the first, in as few requests as can be. */
static void name_region(struct stack_worker *worker, struct address_space *space,
			struct region *region, unsigned first)
{
	const struct code_file file = region_open(space, region);
	const struct named_offset *names[REQUEST_OFFSETS_MAX];
	uint64_t offsets[REQUEST_OFFSETS_MAX];
	unsigned frames[REQUEST_OFFSETS_MAX], count = 0;

	for (unsigned i = first; i < worker->native.count && count < REQUEST_OFFSETS_MAX; i++)
		if (address_space_find(space, worker->native.frames[i].address) == region) {
			frames[count] = i;
			offsets[count++] = region_offset(region, worker->native.frames[i].address);
		}
	if (file.fd >= 0 && !worker->symbolizer.failed &&
	    symbolizer_name(&worker->symbolizer, &file, offsets, count, names) == 0)
		while (count-- > 0)
			worker->names[frames[count]] = names[count];
}

static void find_names(struct stack_worker *worker, struct address_space *space)
{
	bool has_jit = false;

	memset(worker->names, 0, sizeof(worker->names));
	for (unsigned i = 0; i < worker->native.count; i++) {
		uint64_t address = worker->native.frames[i].address;
		struct region *region = address_space_find(space, address);

		worker->jit_names[i] = (struct jit_name){ .address = address };
		has_jit |= region && !region->has_file;
		if (region && region->has_file && !worker->names[i])
			name_region(worker, space, region, i);
	}

	CLEANUP(closep) int fd = has_jit ? perf_map_open(space->process) : -1;
	if (fd >= 0)
		perf_map_name(fd, worker->jit_names, worker->native.count);
}

static struct listed_frame describe(const struct region *region, const struct native_frame *native,
				    const char *jit_name)
{
	struct listed_frame listed = { .frame = { "", "", region ? region->object : "[unknown]", "",
						  .guessed = native->guessed } };

	if (region && region->has_file) {
		listed.frame.has_offset = true;
		listed.frame.offset = region_offset(region, native->address);
		listed.installed = region->installed;
		listed.interpreter = path_is_interpreter(region->mapping.path);
	} else if (region && strcmp(region->object, "[anon]") == 0) {
		listed.frame.function = jit_name;
		listed.frame.language = LANGUAGE_JIT;
	}
	return listed;
}

/* A native frame gives one for each function that was inlined in it too. */
static void list_frames(struct stack_worker *worker, const struct address_space *space)
{
	struct frame_list *list = &worker->list;
	unsigned i;

	list->count = 0;
	for (i = 0; i < worker->native.count && list->count + PLACES_MAX <= LISTED_FRAMES_MAX;
	     i++) {
		const struct native_frame *native = &worker->native.frames[i];
		const struct named_offset *named = worker->names[i];
		struct listed_frame listed = describe(address_space_find(space, native->address),
						      native, worker->jit_names[i].name);

		if (!named)
			list->frames[list->count++] = listed;
		for (unsigned p = 0; named && p < named->name.place_count; p++) {
			listed.frame.function = named->name.places[p].function;
			listed.frame.file = named->name.places[p].file;
			listed.frame.line = named->name.places[p].line;
			listed.frame.build_id = named->build_id;
			list->frames[list->count++] = listed;
		}
	}
	list->complete = worker->native.complete && i == worker->native.count;
}

static const char *note_on(const struct stack_worker *worker, const struct address_space *space,
			   const struct named_stack *named)
{
	if (space->python.note[0])
		return space->python.note;
	if (!worker->python.complete)
		return "Some Python frames could not be read.";
	if (!worker->native.complete)
		return "The outer native frames were not copied, or could not be found.";
	return named->complete ? "" : "The stack is too deep to be shown whole.";
}

static struct named_stack *name_stack(struct stack_worker *worker, struct process_code *code,
				      enum isa isa, const struct captured_stack *stack)
{
	const struct memory_reader memory = address_space_reader(code->space);
	const struct code_source source = process_code_source(code);
	struct named_stack named;

	/* First, while the code objects are most likely to be there still. */
	cpython_name_chain(&code->space->python, &memory, &stack->python, &worker->python);
	worker->python.complete &= stack->python.looked || !code->space->python.minor;
	unwind(isa, stack, &source, &worker->native);
	if (code->missed && refresh(code))
		unwind(isa, stack, &source, &worker->native);
	find_names(worker, code->space);
	list_frames(worker, code->space);
	frame_list_weave(&worker->list, &worker->python, &named);
	named.note = note_on(worker, code->space, &named);
	return named_stack_copy(&named);
}

static struct named_stack *name_leaf(struct stack_worker *worker, struct address_space *space,
				     uint64_t address)
{
	struct named_stack named;

	worker->native = (struct native_stack){ .count = 1, .frames[0].address = address };
	worker->python.count = 0;
	find_names(worker, space);
	list_frames(worker, space);
	frame_list_weave(&worker->list, &worker->python, &named);
	return named_stack_copy(&named);
}

/* A job moves, so its stacks' pointers are set here. */
static const struct captured_stack *stack_of(struct stack_job *job, unsigned index)
{
	job->stacks[index].bytes =
		(uint8_t *)&job->stacks[job->stack_count] + (index ? job->stacks[0].size : 0);
	return &job->stacks[index];
}

static void find_calling_thread(struct stack_worker *worker, struct process_code *code,
				struct stack_job *job)
{
	const struct address_space *space = code->space;
	CLEANUP(freep)
	struct named_stack *waiting =
		job->stack_count > 1 ? name_stack(worker, code, job->isa, stack_of(job, 1)) : NULL;
	bool recent =
		MAX(job->time_ns, space->last_call_ns) - MIN(job->time_ns, space->last_call_ns) <
		CALL_LIFE_NS;
	struct named_stack joined = *job->named;

	if ((waiting && join_calling_thread(&joined, waiting)) ||
	    (recent && space->last_call && join_calling_thread(&joined, space->last_call))) {
		joined.note = "A pool's worker: the outer frames are the thread's that called the "
			      "library.";
		free(TAKE(job->named, named_stack_copy(&joined)));
	}
}

static void name_job(struct stack_worker *worker, struct process_code *code, struct stack_job *job)
{
	struct address_space *space = code->space;

	job->named = job->stack_count > 0 ? name_stack(worker, code, job->isa, stack_of(job, 0))
					  : name_leaf(worker, space, job->location.address);
	if (!job->named || job->stack_count == 0)
		return;
	if (job->named->caller != NO_CALLER) {
		free(TAKE(space->last_call, named_stack_copy(job->named)));
		space->last_call_ns = job->time_ns;
	} else if (job->task.tid != job->task.pid && job->stacks[0].python.count == 0 &&
		   job->purpose != FOR_WAITER) {
		find_calling_thread(worker, code, job);
	}
}

/* The capture knows its file, which tells a map that is too old or, after an exec, too new. */
static bool map_fits(const struct address_space *space, const struct stack_job *job)
{
	const struct region *region = address_space_find(
		space, job->stack_count > 0 ? job->stacks[0].address : job->location.address);

	return region && (job->location.mapping != MAPPING_FILE ||
			  region->mapping.inode == job->location.inode);
}

static bool run(void *shared, void *tools, struct work *work)
{
	struct stack_job *job = (struct stack_job *)work;
	struct stack_worker *worker = tools;
	struct address_space *space = address_space_enter(&worker->spaces, &job->task);
	struct process_code code = { space, &worker->symbolizer, &worker->rules, false };

	(void)shared;
	if (!space)
		return false;
	worker->symbolizer.failed = false;
	symbolizer_tidy(&worker->symbolizer);
	if (space->region_count == 0 || space->used_ns - space->read_ns > MAP_LIFE_NS ||
	    (job->purpose != FOR_LAYOUT && !map_fits(space, job)))
		refresh(&code);
	if (job->purpose != FOR_LAYOUT && map_fits(space, job))
		name_job(worker, &code, job);
	job->python = space->python.layout;
	job->done = true;
	address_space_leave(&worker->spaces, space);
	return true;
}

static void close_files(void *tools)
{
	address_spaces_close_files(&((struct stack_worker *)tools)->spaces);
}

static void put_away(void *tools)
{
	struct stack_worker *worker = tools;

	symbolizer_done(&worker->symbolizer);
	rule_cache_clear(&worker->rules);
	address_spaces_done(&worker->spaces);
	malloc_trim(0);
}

static void release(struct work *work)
{
	stack_job_free((struct stack_job *)work);
}

int stack_queue_new(struct work_queue **ret)
{
	const struct work_options options = { .thread_name = "vecmond-stacks",
					      .run = run,
					      .tools_size = sizeof(struct stack_worker),
					      .put_away = put_away,
					      .pause = close_files,
					      .pause_ns = HOLD_SECONDS * NS_PER_S,
					      .release = release,
					      .deadline_ns = DEADLINE_NS,
					      .idle_ns = IDLE_NS };

	return lookup_queue_new(&options, NULL, ret);
}

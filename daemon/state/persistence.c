#include "daemon/state/persistence.h"

#include "daemon/os/log.h"
#include "daemon/state/state_directory.h"

#include <vecmond/deadline.h>
#include <vecmond/work_queue.h>

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <zlib.h>

#define NEWS_PAUSE_NS (2 * NS_PER_S)
#define RETRY_PAUSE_NS (10 * NS_PER_S)
/* With the step that the history has not yet ended, a crash loses less than a minute. */
#define ROUTINE_PAUSE_NS (48 * NS_PER_S)
#define WHOLE_PAUSE_NS (600 * NS_PER_S)
/* A record may appear somewhat later than the time that it bears. */
#define OVERLAP_NS (30 * NS_PER_S)
#define START_PATIENCE_NS (5 * NS_PER_S)
#define PATIENCE_NS (15 * NS_PER_S)

/* What was last handed over for one file. */
struct saved {
	uint64_t whole_ns; /* CLOCK_REALTIME, or 0 if the disk may lack something from before. */
	uint64_t news;
	unsigned long recent_checksum;
};

struct persistence {
	struct memory memory;
	struct state_directory *directory; /* The thread's while it is busy, but for the path. */
	struct work_queue *queue;
	bool busy;
	uint64_t began_ns;   /* Of the last save. */
	uint64_t routine_ns; /* Of the last one that was for all files. */
	int error;	     /* In preparing it. */
	struct problem problem;
	struct saved saved[];
};

/* One round of reading and writing, on the queue's thread. */
struct sync {
	struct work work;
	struct persistence *store;
	struct state_directory *directory; /* Its own until it is finished. */
};

static void set_problem(struct persistence *store, const struct problem *problem)
{
	if (strcmp(problem->reason, store->problem.reason) == 0)
		return;
	if (problem->reason[0])
		log_problem(LOG_WARNING, "State", problem);
	else
		log_info("State: storing in %s again", store->directory->path);
	store->problem = *problem;
}

/* Whether the disk may lack more than the recent records. */
static bool is_behind(const struct persistence *store)
{
	for (size_t i = 0; i < stored_file_count; i++)
		if (!store->saved[i].whole_ns)
			return true;
	return false;
}

static void merge_part(struct persistence *store, size_t index, struct state_part *part)
{
	const struct stored_file *stored = &stored_files[index];

	int r = stored_merge(stored, &store->memory, part->content);
	cJSON_Delete(MOVE(part->content));
	store->saved[index].whole_ns = 0;
	part->unread_records = MAX(r, 0);
	if (r < 0) {
		part->read = false;
		store->error = r;
	}
}

static void take_results(struct persistence *store)
{
	struct state_directory *directory = store->directory;

	for (size_t i = 0; i < stored_file_count; i++) {
		struct state_file *file = &directory->files[i];

		if (file->text)
			store->saved[i].whole_ns = 0;
		free(MOVE(file->text));
		for (enum part_kind kind = 0; kind < PART_COUNT; kind++)
			if (file->parts[kind].content)
				merge_part(store, i, &file->parts[kind]);
	}
	if (store->error < 0)
		problem_set(&directory->problem, 0, "cannot store in %s: %s", directory->path,
			    strerror(-store->error));
	store->error = 0;
	set_problem(store, &directory->problem);
	malloc_trim(0); /* The texts can take megabytes, which free() would keep. */
}

/* Returns whether the thread is done by that time. */
static bool wait_until(struct persistence *store, uint64_t end_ns)
{
	return work_queue_wait(store->queue, time_until(end_ns));
}

const struct problem *persistence_poll(struct persistence *store, uint64_t now_ns)
{
	if (!wait_until(store, 0) && now_ns >= store->began_ns + PATIENCE_NS) {
		struct problem problem;

		problem_set_remedy(&problem, 0, "check the disk, or set [state] directory",
				   "the disk of %s does not answer", store->directory->path);
		set_problem(store, &problem);
	}
	return &store->problem;
}

/* Gives a file a text if the disk lacks something: as a rule only the recent records. */
static int render(struct persistence *store, size_t index)
{
	struct state_file *file = &store->directory->files[index];
	struct saved *saved = &store->saved[index];
	uint64_t now_ns = clock_ns(CLOCK_REALTIME);

	/* After the clock is set back, times no longer tell what is recent. */
	if (saved->whole_ns && now_ns >= saved->whole_ns) {
		CLEANUP(freep) char *text = NULL;
		uint64_t since_ns = saved->whole_ns - MIN(saved->whole_ns, OVERLAP_NS);

		int r = stored_render(file->stored, &store->memory, since_ns, &text);
		if (r <= 0)
			return r;
		unsigned long checksum = crc32_z(0, (const Bytef *)text, strlen(text));
		if (saved->recent_checksum == checksum)
			return 0;
		saved->recent_checksum = checksum;
		if (now_ns < saved->whole_ns + WHOLE_PAUSE_NS) {
			file->text = MOVE(text);
			file->text_kind = PART_RECENT;
			return r;
		}
	}
	saved->whole_ns = now_ns;
	saved->recent_checksum = 0;
	file->text_kind = PART_WHOLE;
	return stored_render(file->stored, &store->memory, 0, &file->text);
}

static void prepare(struct persistence *store, size_t index)
{
	const struct state_file *file = &store->directory->files[index];

	if (!state_directory_may_write(store->directory, file))
		return;

	int r = render(store, index);
	if (r < 0) {
		store->saved[index].whole_ns = 0;
		store->error = r;
	} else if (file->text) {
		log_debug("State: saving %s of %s.json: %d records, %zu bytes",
			  file->text_kind == PART_WHOLE ? "all" : "the recent part",
			  file->stored->name, r, strlen(file->text));
	}
}

static void run_sync(struct work *work, void *tools)
{
	(void)tools;
	state_directory_sync(((struct sync *)work)->directory);
}

/* The queue has no deadline, so a round is undone only if no thread could be started. */
static void finish_sync(struct work *work, bool done)
{
	struct sync *sync = (struct sync *)work;

	sync->directory = NULL;
	sync->store->busy = false;
	if (!done)
		sync->store->error = -EAGAIN;
	take_results(sync->store);
}

static void release_sync(struct work *work)
{
	struct sync *sync = (struct sync *)work;

	if (sync->directory)
		state_directory_free(sync->directory);
	free(sync);
}

static void start_sync(struct persistence *store)
{
	struct sync *sync = malloc(sizeof(*sync));

	if (!sync) {
		store->error = -ENOMEM;
		take_results(store);
		return;
	}
	*sync = (struct sync){ { .run = run_sync, .finish = finish_sync, .release = release_sync },
			       store,
			       store->directory };
	store->busy = true;
	work_queue_add(store->queue, &sync->work);
}

/* Saves the files that have news, or all. */
static void save(struct persistence *store, bool all, uint64_t now_ns)
{
	bool needed = all;

	for (size_t i = 0; i < stored_file_count; i++) {
		uint64_t news = stored_files[i].news ? stored_files[i].news(&store->memory) : 0;

		if (store->saved[i].news != news || all) {
			store->saved[i].news = news;
			prepare(store, i);
			needed = true;
		}
	}
	if (!needed)
		return;
	store->began_ns = now_ns;
	if (all)
		store->routine_ns = now_ns;
	start_sync(store);
}

void persistence_save_if_due(struct persistence *store, uint64_t now_ns, uint64_t next_ns)
{
	bool failing = store->problem.reason[0];

	if (store->busy || now_ns < store->began_ns + (failing ? RETRY_PAUSE_NS : NEWS_PAUSE_NS))
		return;
	save(store, failing || is_behind(store) || next_ns > store->routine_ns + ROUTINE_PAUSE_NS,
	     now_ns);
}

/* It takes two rounds where the first gets the lock, and so only reads. */
static void save_whole_until(struct persistence *store, uint64_t end_ns)
{
	memset(store->saved, 0, stored_file_count * sizeof(store->saved[0]));
	for (int round = 0; round < 2 && is_behind(store); round++) {
		save(store, true, clock_ns(CLOCK_MONOTONIC));
		if (!wait_until(store, end_ns))
			return;
	}
}

int persistence_new(const char *directory, const struct memory *memory, struct persistence **ret)
{
	const struct work_options options = { .thread_name = "vecmond-state" };
	CLEANUP(work_queue_freep) struct work_queue *queue = NULL;

	int r = work_queue_new(&options, &queue);
	if (r < 0)
		return r;

	CLEANUP(freep)
	struct persistence *store =
		calloc(1, sizeof(*store) + stored_file_count * sizeof(store->saved[0]));
	if (!store)
		return -ENOMEM;
	store->memory = *memory;
	store->directory = state_directory_new(directory);
	if (!store->directory)
		return -ENOMEM;
	store->queue = MOVE(queue);

	save_whole_until(store, clock_ns(CLOCK_MONOTONIC) + START_PATIENCE_NS);
	*ret = MOVE(store);
	return 0;
}

void persistence_finish(struct persistence *store)
{
	if (wait_until(store, store->began_ns + PATIENCE_NS))
		save_whole_until(store, clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS);
	if (store->busy)
		log_warning("State: not saved, as the disk of %s does not answer",
			    store->directory->path);
}

const char *persistence_directory(const struct persistence *store)
{
	return store->directory->path;
}

void persistence_free(struct persistence *store)
{
	if (!store)
		return;
	if (!store->busy)
		state_directory_free(store->directory);
	work_queue_free(store->queue);
	free(store);
}

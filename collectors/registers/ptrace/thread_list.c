#include "collectors/registers/ptrace/thread_list.h"

#include "collectors/registers/task/tasks.h"

#include <vecmond/file.h>

#include <errno.h>

uint64_t watched_cpu_time_ns(const struct watched *thread)
{
	char text[64];

	if (file_read_short(text, sizeof(text), "/proc/%d/task/%d/schedstat", thread->pid,
			    thread->tid) < 0)
		return 0;
	return strtoull(text, NULL, 10);
}

static int compare(const void *left, const void *right)
{
	const struct watched *a = left, *b = right;

	return a->pid != b->pid ? a->pid - b->pid : a->tid - b->tid;
}

static const struct watched *find(const struct census *census, const struct watched *key)
{
	return census->count ? bsearch(key, census->threads, census->count, sizeof(*key), compare)
			     : NULL;
}

static int append(struct census *census, const struct watched *thread)
{
	if (census->count == census->capacity) {
		size_t capacity = MAX(2 * census->capacity, 64);
		struct watched *threads = reallocarray(census->threads, capacity, sizeof(*thread));
		if (!threads)
			return -ENOMEM;

		census->threads = threads;
		census->capacity = capacity;
	}
	census->threads[census->count++] = *thread;
	return 0;
}

static int add_threads(struct census *fresh, const struct census *last, pid_t pid)
{
	CLEANUP(closedirp) DIR *folder = proc_open_threads(pid);
	int r = 0;

	for (pid_t tid; r == 0 && (tid = proc_next_id(folder));) {
		struct watched thread = { .pid = pid, .tid = tid };
		const struct watched *known = find(last, &thread);

		thread.counted_ns = watched_cpu_time_ns(&thread);
		thread.active =
			!known || !known->counted_ns || known->counted_ns != thread.counted_ns;
		thread.sampled_ns = known && known->active ? known->sampled_ns : thread.counted_ns;
		r = append(fresh, &thread);
	}
	return r;
}

/* Ancestry is looked up once, which also keeps a process that is orphaned later. */
static int add_process(struct census *fresh, const struct census *last, const struct scope *scope,
		       pid_t pid)
{
	struct watched stranger = { .pid = pid }, leader = { .pid = pid, .tid = pid };

	if (find(last, &stranger) || (!find(last, &leader) && !process_in_family(scope, pid)))
		return append(fresh, &stranger);
	return add_threads(fresh, last, pid);
}

int census_take(struct census *census, const struct scope *scope)
{
	CLEANUP(census_clear) struct census fresh = { 0 };
	CLEANUP(closedirp) DIR *folder = opendir("/proc");
	if (!folder)
		return -errno;

	for (pid_t pid; (pid = proc_next_id(folder));) {
		int r = add_process(&fresh, census, scope, pid);
		if (r < 0)
			return r;
	}
	if (fresh.count > 0)
		qsort(fresh.threads, fresh.count, sizeof(*fresh.threads), compare);
	census_clear(census);
	*census = TAKE(fresh, (struct census){ 0 });
	return 0;
}

void census_clear(struct census *census)
{
	free(census->threads);
	*census = (struct census){ 0 };
}

#include "collectors/registers/ptrace/thread_list.h"

#include "collectors/registers/task/tasks.h"

#include <vecmond/array.h>
#include <vecmond/file.h>

#include <errno.h>
#include <string.h>

#define SPARED_NS NS_PER_MS
#define STATUS_MAX (1 << 20) /* It lists the groups, of which there can be 65,536. */

uint64_t watched_cpu_time_ns(const struct watched *thread)
{
	char text[64];

	if (file_read_short(text, sizeof(text), "/proc/%d/task/%d/schedstat", thread->pid,
			    thread->tid) < 0)
		return 0;
	return strtoull(text, NULL, 10);
}

void watched_spare(struct watched *thread)
{
	uint64_t used_ns = watched_cpu_time_ns(thread);

	thread->spared_until_ns = used_ns ? used_ns + SPARED_NS : 0;
}

bool watched_is_spared(struct watched *thread)
{
	if (thread->spared_until_ns && watched_cpu_time_ns(thread) >= thread->spared_until_ns)
		thread->spared_until_ns = 0;
	return thread->spared_until_ns != 0;
}

uint64_t thread_status_field(pid_t tid, const char *name, int base)
{
	CLEANUP(freep) char *status = NULL;
	char path[32], label[32];

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	snprintf(label, sizeof(label), "\n%s:", name);
	if (file_read(path, STATUS_MAX, &status, NULL) < 0)
		return 0;

	const char *line = strstr(status, label);

	return line ? strtoull(line + strlen(label), NULL, base) : 0;
}

static int compare(const void *left, const void *right)
{
	const struct watched *a = left, *b = right;

	return a->pid != b->pid ? a->pid - b->pid : a->tid - b->tid;
}

struct watched *thread_list_find(const struct thread_list *list, pid_t pid, pid_t tid)
{
	struct watched key = { .pid = pid, .tid = tid };

	return list->count ? bsearch(&key, list->threads, list->count, sizeof(key), compare) : NULL;
}

static int append(struct thread_list *list, const struct watched *thread)
{
	struct watched *added = ARRAY_APPEND(list->threads, list->count);
	if (!added)
		return -ENOMEM;
	*added = *thread;
	return 0;
}

static int add_threads(struct thread_list *fresh, const struct thread_list *last, pid_t pid)
{
	CLEANUP(closedirp) DIR *folder = proc_open_threads(pid);
	int r = 0;

	for (pid_t tid; r == 0 && (tid = proc_next_id(folder));) {
		struct watched thread = { .pid = pid, .tid = tid };
		const struct watched *known = thread_list_find(last, pid, tid);

		thread.counted_ns = watched_cpu_time_ns(&thread);
		thread.active =
			!known || !known->counted_ns || known->counted_ns != thread.counted_ns;
		thread.sampled_ns = known && known->active ? known->sampled_ns : thread.counted_ns;
		thread.spared_until_ns = known ? known->spared_until_ns : 0;
		r = append(fresh, &thread);
	}
	return r;
}

/* Ancestry is looked up once, which also keeps a process that is orphaned later. */
static int add_process(struct thread_list *fresh, const struct thread_list *last,
		       const struct scope *scope, pid_t pid)
{
	if (thread_list_find(last, pid, 0) ||
	    (!thread_list_find(last, pid, pid) && !process_in_family(scope, pid)))
		return append(fresh, &(struct watched){ .pid = pid });
	return add_threads(fresh, last, pid);
}

int thread_list_update(struct thread_list *list, const struct scope *scope)
{
	CLEANUP(thread_list_clear) struct thread_list fresh = { 0 };
	CLEANUP(closedirp) DIR *folder = opendir("/proc");
	if (!folder)
		return -errno;

	for (pid_t pid; (pid = proc_next_id(folder));) {
		int r = add_process(&fresh, list, scope, pid);
		if (r < 0)
			return r;
	}
	if (fresh.count > 0)
		qsort(fresh.threads, fresh.count, sizeof(*fresh.threads), compare);
	thread_list_clear(list);
	*list = TAKE(fresh, (struct thread_list){ 0 });
	return 0;
}

void thread_list_clear(struct thread_list *list)
{
	free(list->threads);
	*list = (struct thread_list){ 0 };
}

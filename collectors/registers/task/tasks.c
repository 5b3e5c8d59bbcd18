#include "collectors/registers/task/tasks.h"

#include "collectors/registers/task/code_window.h"

#include <vecmond/text.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define ANCESTORS_MAX 64
#define SMALLEST_PAGE 4096
#define MAPPING_LIFE_NS (100 * NS_PER_MS)

int tasks_check_proc(struct problem *problem)
{
	char link[16] = "";

	if (readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	    strtol(link, NULL, 10) == getpid())
		return 0;
	return problem_set_remedy(problem, -ENOENT, "mount a fresh /proc",
				  "/proc does not show vecmond's PID namespace");
}

bool process_in_family(const struct scope *scope, pid_t pid)
{
	struct task_status status;

	for (int i = 0; i < ANCESTORS_MAX; i++, pid = status.parent) {
		if (!scope->target || pid == scope->target)
			return true;
		if (task_read_status(pid, pid, &status) < 0)
			return false;
		if (status.parent == getpid())
			return true;
	}
	return false;
}

static bool runs_own_program(pid_t pid)
{
	struct stat own, other;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return stat("/proc/self/exe", &own) == 0 && stat(path, &other) == 0 &&
	       own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

/* The owner of a task's folder in /proc is its effective user, or root if it is not dumpable. */
static int read_real_uid(pid_t tid, uint32_t *ret)
{
	char text[512];

	ssize_t r = file_read_short(text, sizeof(text), "/proc/%d/status", tid);
	if (r < 0)
		return (int)r;

	const char *line = strstr(text, "\nUid:"); /* A newline in the name above is escaped. */
	if (!line)
		return -EBADMSG;
	*ret = strtoul(line + strlen("\nUid:"), NULL, 10);
	return 0;
}

int task_identify(const struct scope *scope, pid_t pid, pid_t tid, const struct task_status *status,
		  struct task_identity *ret)
{
	CLEANUP(task_cgroups_clear) struct task_cgroups cgroups = { 0 };
	struct task_status leader = *status;
	uint32_t uid = 0;

	if (pid == getpid() ||
	    (pid != scope->target && status->parent == getpid() && runs_own_program(pid)) ||
	    (status->realtime && !scope->realtime_tasks))
		return -EPERM;

	int r = task_cgroups_read(tid, &cgroups);
	if (r == 0)
		r = read_real_uid(tid, &uid);
	if (r == 0 && tid != pid)
		r = task_read_status(pid, pid, &leader);
	if (r < 0)
		return r;
	if (!scope_allows_cgroups(scope, &cgroups))
		return -EPERM;

	*ret = (struct task_identity){
		.pid = pid,
		.tid = tid,
		.uid = uid,
		.start_ns = leader.start_ns,
		.exec_id = status->exec_id,
		.cgroup_id = task_cgroups_hash(&cgroups),
	};
	memcpy(ret->command, leader.name, sizeof(ret->command));
	memcpy(ret->thread, status->name, sizeof(ret->thread));
	return 0;
}

/* A read stops at the first page that it cannot have. */
int task_read_code(struct capture *capture)
{
	uint64_t address = capture->location.address;
	uint64_t starts[] = { address - CAPTURE_CODE_BEFORE, address - address % SMALLEST_PAGE };
	uint8_t bytes[sizeof(capture->code.bytes)];

	for (size_t i = 0; i < ARRAY_LEN(starts) && starts[i] >= starts[0]; i++) {
		struct iovec local = { bytes, sizeof(bytes) };
		struct iovec remote = { (void *)(uintptr_t)starts[i], sizeof(bytes) };
		ssize_t size = process_vm_readv((pid_t)capture->task.tid, &local, 1, &remote, 1, 0);

		if (size > (ssize_t)(address - starts[i])) {
			code_window_fill(&capture->code, address, starts[i], bytes, size);
			return 0;
		}
	}
	return -EFAULT;
}

static bool read_mapping(pid_t tid, uint64_t address, struct cached_mapping *ret)
{
	struct mapping mapping;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(AT_FDCWD, path);
	do {
		if (!memory_map_next(&map, &mapping))
			return false;
	} while (address < mapping.start || address >= mapping.end);

	ret->size = mapping.end - mapping.start;
	ret->start = (struct code_location){
		.mapping = mapping.inode ? MAPPING_FILE : MAPPING_ANONYMOUS,
		.address = mapping.start,
		.offset = mapping.offset,
		.device = mapping.device,
		.inode = mapping.inode,
	};
	snprintf(ret->start.name, sizeof(ret->start.name), "%s",
		 mapping.inode ? text_base_name(mapping.path) : "");
	return true;
}

static const struct cached_mapping *find_mapping(struct mapping_cache *cache,
						 const struct capture *capture)
{
	uint64_t address = capture->location.address;
	struct cached_mapping *entry;

	for (entry = cache->entries; entry < cache->entries + ARRAY_LEN(cache->entries); entry++)
		if (entry->pid == capture->task.pid && entry->exec_id == capture->task.exec_id &&
		    address - entry->start.address < entry->size &&
		    capture->time_ns < entry->expires_ns)
			return entry;

	entry = &cache->entries[cache->next++ % ARRAY_LEN(cache->entries)];
	if (!read_mapping((pid_t)capture->task.tid, address, entry))
		return NULL;
	entry->pid = capture->task.pid;
	entry->exec_id = capture->task.exec_id;
	entry->expires_ns = capture->time_ns + MAPPING_LIFE_NS;
	return entry;
}

void task_locate(struct mapping_cache *cache, struct capture *capture)
{
	const struct cached_mapping *mapping = find_mapping(cache, capture);
	uint64_t address = capture->location.address;

	if (!mapping)
		return;
	capture->location = mapping->start;
	capture->location.address = address;
	capture->location.offset += address - mapping->start.address;
}

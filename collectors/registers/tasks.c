#include "collectors/registers/tasks.h"

#include "collectors/registers/code_window.h"

#include <vecmond/file.h>
#include <vecmond/hash.h>
#include <vecmond/text.h>

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#define ANCESTORS_MAX 64
#define SMALLEST_PAGE 4096
#define MAPPING_LIFE_NS (100 * NS_PER_MS)

/* As proc(5) numbers them. */
enum stat_field {
	STAT_PARENT = 4,
	STAT_PRIORITY = 18,
	STAT_START_TIME = 22,
	STAT_START_CODE = 26,
	STAT_START_STACK = 28,
	STAT_PROCESSOR = 39,
};

int tasks_check_proc(struct problem *problem)
{
	char link[16] = "";

	if (readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	    strtol(link, NULL, 10) == getpid())
		return 0;
	return problem_set_remedy(problem, -ENOENT, "mount a fresh /proc",
				  "/proc does not show vecmond's PID namespace");
}

int task_read_status(pid_t pid, pid_t tid, struct task_status *ret)
{
	uint64_t fields[STAT_PROCESSOR + 1];
	char text[1024];

	ssize_t r = file_read_short(text, sizeof(text), "/proc/%d/task/%d/stat", pid, tid);
	if (r < 0)
		return (int)r;

	/* The name may hold any byte, parentheses too. */
	char *name = strchr(text, '('), *end = strrchr(text, ')');
	if (!name || !end || strlen(end) < sizeof(") R"))
		return -EBADMSG;

	char *number = end + strlen(") R");

	for (int i = STAT_PARENT; i <= STAT_PROCESSOR; i++)
		fields[i] = strtoull(number, &number, 10);
	*ret = (struct task_status){
		.runnable = end[2] == 'R',
		.realtime = (int64_t)fields[STAT_PRIORITY] < 0,
		.parent = (pid_t)fields[STAT_PARENT],
		.cpu = fields[STAT_PROCESSOR],
		.start_ns = fields[STAT_START_TIME] * (NS_PER_S / sysconf(_SC_CLK_TCK)),
		/* execve() lays out the code and the stack anew. */
		.exec_id = hash_bytes(HASH_START, &fields[STAT_START_CODE],
				      (STAT_START_STACK + 1 - STAT_START_CODE) * sizeof(uint64_t)),
	};
	memcpy(ret->name, name + 1, MIN((size_t)(end - name - 1), sizeof(ret->name) - 1));
	return 0;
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

int task_identify(const struct scope *scope, pid_t pid, pid_t tid, const struct task_status *status,
		  struct task_identity *ret)
{
	CLEANUP(freep) char *membership = NULL;
	struct task_status leader = *status;

	if (pid == getpid() ||
	    (pid != scope->target && status->parent == getpid() && runs_own_program(pid)) ||
	    (status->realtime && !scope->realtime_tasks))
		return -EPERM;

	int r = task_read_cgroups(tid, &membership);
	if (r == 0 && tid != pid)
		r = task_read_status(pid, pid, &leader);
	if (r < 0)
		return r;
	if (!scope_allows_cgroups(scope, membership))
		return -EPERM;

	*ret = (struct task_identity){
		.pid = pid,
		.tid = tid,
		.start_ns = leader.start_ns,
		.exec_id = status->exec_id,
		.cgroup_id = hash_string(HASH_START, membership),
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

static void copy_file_name(char *path, struct code_location *location)
{
	static const char deleted[] = " (deleted)";
	size_t length = strcspn(path, "\n"), suffix = strlen(deleted);

	if (length > suffix && memcmp(path + length - suffix, deleted, suffix) == 0)
		length -= suffix;
	path[length] = '\0';
	snprintf(location->name, sizeof(location->name), "%s", text_base_name(path));
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
static bool parse_mapping(char *line, uint64_t address, struct cached_mapping *ret)
{
	struct code_location location = { .mapping = MAPPING_ANONYMOUS };
	unsigned major, minor;
	uint64_t end;
	int path_at = 0;

	location.address = strtoull(line, &line, 16);
	end = strtoull(line + 1, &line, 16);
	if (address < location.address || address >= end ||
	    sscanf(line, "%*s %" SCNx64 " %x:%x %" SCNu64 " %n", &location.offset, &major, &minor,
		   &location.inode, &path_at) != 4)
		return false;

	if (location.inode != 0) {
		location.mapping = MAPPING_FILE;
		location.device = makedev(major, minor);
		copy_file_name(line + path_at, &location);
	}
	ret->start = location;
	ret->size = end - location.address;
	return true;
}

static bool read_mapping(pid_t tid, uint64_t address, struct cached_mapping *ret)
{
	CLEANUP(freep) char *line = NULL;
	size_t size = 0;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	CLEANUP(fclosep) FILE *file = fopen(path, "re");

	while (file && getline(&line, &size, file) > 0)
		if (parse_mapping(line, address, ret))
			return true;
	return false;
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

/* What /proc tells of a task: its status, its memory map and its relatives.
 * Any task can end at any time, so a failure is normal. Errors are negative errno values. */
#pragma once

#include <vecmond/file.h>

/* From a task's stat file. */
struct task_status {
	char name[16]; /* Raw bytes. */
	bool runnable;
	bool ended; /* It is a zombie. */
	bool realtime;
	pid_t parent;
	int exit_signal; /* That its parent gets when it ends: SIGCHLD after fork(). */
	unsigned cpu;
	uint64_t start_ns; /* On CLOCK_BOOTTIME, rounded down to a clock tick. */
	uint64_t exec_id;  /* Changes when the process calls execve(). */
	uint64_t cpu_ns; /* With the children that it has reaped. In /proc/PID, of every thread. */

	/* Of its whole process. */
	uint64_t threads;
	uint64_t virtual_bytes;
	uint64_t resident_bytes;
};

/* folder is as "/proc/self". */
int proc_read_status(const char *folder, struct task_status *ret);
int task_read_status(pid_t pid, pid_t tid, struct task_status *ret);

/* The unit of the times in /proc. */
uint64_t proc_tick_ns(void);

/* The next pid or tid in a folder of /proc, or 0 at its end. folder may be NULL. */
pid_t proc_next_id(DIR *folder);
DIR *proc_open_threads(pid_t pid);

/* Removes, in place, what the kernel appends to the path of a deleted file or cgroup. */
void proc_cut_deleted_mark(char *path);

#define FAMILY_THREADS_MAX 16384

/* Every thread of a process and of its descendants, parents first. */
struct family {
	struct relative {
		pid_t pid;
		pid_t tid;
	} threads[FAMILY_THREADS_MAX];
	size_t count;
	bool incomplete; /* There are more than fit. */
};

/* Leaves this process out where it is a descendant. Release with free(). NULL without memory. */
struct family *family_find(pid_t root);

/* One line of a process's memory map. */
struct mapping {
	uint64_t start;
	uint64_t end;
	bool executable;
	bool shared;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	const char *path; /* Or a name such as "[vdso]", or "". Valid until the next line. */
};

struct memory_map {
	FILE *file;
	char *line;
	size_t capacity;
};

/* Opens a maps file as openat() would. One that cannot be read is empty. Reading it takes a lock of
 * the process's, and so can block for good. */
struct memory_map memory_map_open(int folder, const char *path);
bool memory_map_next(struct memory_map *map, struct mapping *ret);
void memory_map_close(struct memory_map *map);

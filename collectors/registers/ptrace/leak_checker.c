#include "collectors/registers/ptrace/leak_checker.h"

/* A sanitizer reserves 4 TiB of addresses or more, whether it is a library or linked in. */
#define SANITIZER_RESERVES_BYTES (UINT64_C(1) << 40)
#define CHILDREN_TEXT_SIZE 4096

bool leak_checker_is_possible(const struct task_status *status)
{
	return status->virtual_bytes >= SANITIZER_RESERVES_BYTES;
}

/* The helper is the thread's newest child, which Linux lists last. Unlike a child of fork(), it
 * sends no signal when it ends. */
static bool has_helper(pid_t pid, pid_t tid)
{
	char children[CHILDREN_TEXT_SIZE], *rest = children;
	struct task_status status;
	pid_t newest = 0;

	if (file_read_short(children, sizeof(children), "/proc/%d/task/%d/children", pid, tid) <= 0)
		return false;
	for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
		newest = child;
	return task_read_status(newest, newest, &status) == 0 && status.exit_signal == 0 &&
	       !status.ended;
}

bool leak_checker_has_begun(pid_t pid, pid_t tid)
{
	return has_helper(pid, tid) || (tid != pid && has_helper(pid, pid));
}

#include "daemon/os/descriptors.h"

#include <fcntl.h>
#include <sys/resource.h>

#define AMPLE_FOR_ONE_CPU 64

uint64_t descriptors_raise_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) < 0)
		return limit.rlim_cur;
	return limit.rlim_max;
}

struct descriptor_reserve descriptors_reserve(uint64_t limit, unsigned cpus)
{
	struct descriptor_reserve reserve = { .count = 0 };

	while (limit < (cpus + 1) * AMPLE_FOR_ONE_CPU && reserve.count < ARRAY_LEN(reserve.fds)) {
		int fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
		if (fd < 0)
			break;
		reserve.fds[reserve.count++] = fd;
	}
	return reserve;
}

void descriptors_release(struct descriptor_reserve *reserve)
{
	while (reserve->count > 0)
		close(reserve->fds[--reserve->count]);
}

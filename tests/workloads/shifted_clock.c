/* An LD_PRELOAD library that sets the wall clock of one program, and no other clock.
 *
 * The file $SHIFTED_CLOCK holds a signed 64-bit number of seconds, which a test may rewrite while
 * the program runs. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const volatile int64_t *shift;

__attribute__((constructor)) static void map_shift(void)
{
	const char *path = getenv("SHIFTED_CLOCK");
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return;

	void *mapped = mmap(NULL, sizeof(*shift), PROT_READ, MAP_SHARED, fd, 0);
	shift = mapped == MAP_FAILED ? NULL : mapped;
	close(fd);
	unsetenv("LD_PRELOAD"); /* The children's filters allow fewer calls than this makes. */
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int r = (int)syscall(SYS_clock_gettime, clock_id, tp);

	if (r == 0 && shift && clock_id == CLOCK_REALTIME)
		tp->tv_sec += *shift;
	return r;
}

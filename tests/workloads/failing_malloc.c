/* An LD_PRELOAD library that makes one allocation fail.
 *
 * The file $FAILING_MALLOC holds a 64-bit number, which every allocation counts down. The one that
 * takes it to 0 fails. A test may read and rewrite the file while the program runs. */
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);

static _Atomic int64_t *countdown;

__attribute__((constructor)) static void map_countdown(void)
{
	const char *path = getenv("FAILING_MALLOC");
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	if (fd < 0)
		return;

	/* glibc crashes if the first allocation of its name service fails. */
	getpwuid(0);

	void *page = mmap(NULL, sizeof(*countdown), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	countdown = page == MAP_FAILED ? NULL : page;
	close(fd);
}

static bool fails(void)
{
	if (!countdown || atomic_fetch_sub(countdown, 1) != 1)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return size > 0 && fails() ? NULL : __libc_realloc(ptr, size);
}

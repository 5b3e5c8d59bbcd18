#include "daemon/symbolizer/symbolizer.h"

#include "daemon/os/child.h"
#include "daemon/os/log.h"
#include "daemon/os/message.h"
#include "daemon/os/privileges.h"
#include "daemon/os/syscall_filter.h"

#include <vecmond/file.h>

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#define IDLE_SECONDS 10
#define MEMORY_BYTES (256 << 20)

/* The last is for AddressSanitizer. */
static const char *const allowed_calls[] = {
	"alarm",   "fcntl",   "fstat",	 "newfstatat", "poll",	      "ppoll",
	"pread64", "recvmsg", "sendmsg", "setitimer",  "sigaltstack", NULL,
};

void symbolizer_examine(const struct symbolizer_request *request, Elf *elf, Elf *debug,
			struct symbolizer_reply *ret)
{
	const char *names[REQUEST_OFFSETS_MAX];

	memset(ret, 0, sizeof(*ret));
	if (elf_kind(elf) != ELF_K_ELF)
		return;
	elf_read_identity(elf, &ret->identity);
	if (request->task == TASK_FIND_FAST_MATH)
		elf_find_fast_math(elf, &ret->fast_math_offset);
	if (elf_kind(debug) != ELF_K_ELF || !elf_is_debug_file(debug, &ret->identity))
		debug = elf;

	/* A static table can give a name with its version, as in exp@@GLIBC_2.29. */
	elf_find_functions(elf, debug, request, names);
	for (size_t i = 0; i < request->count; i++)
		if (names[i])
			memcpy(ret->names[i].symbol, names[i],
			       MIN(strcspn(names[i], "@"), sizeof(ret->names[i].symbol) - 1));
}

/* Returns false when there is no more to do. */
static bool serve_request(void)
{
	struct symbolizer_request request;
	struct symbolizer_reply reply;
	int fds[2] = { -1, -1 };
	size_t fd_count = ARRAY_LEN(fds);

	if (message_wait(CHILD_SOCKET, IDLE_SECONDS) < 0 ||
	    message_receive(CHILD_SOCKET, &request, sizeof(request), fds, &fd_count) !=
		    sizeof(request))
		return false;

	/* Ends this process even if the collector is no longer there to do so. */
	alarm(REQUEST_SECONDS + 1);
	CLEANUP(closep) int fd = fds[0];
	CLEANUP(closep) int debug_fd = fds[1];
	CLEANUP(elf_endp) Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	CLEANUP(elf_endp) Elf *debug = elf_begin(debug_fd, ELF_C_READ_MMAP, NULL);

	symbolizer_examine(&request, elf, debug, &reply);
	alarm(0);
	return message_send(CHILD_SOCKET, &reply, sizeof(reply), NULL, 0) == 0;
}

/* A sparse file can claim billions of sections, for each of which libelf would allocate. */
static int limit_memory(void)
{
	char status[4096];
	ssize_t n = file_read_short(status, sizeof(status), "/proc/self/status");
	const char *data = n > 0 ? strstr(status, "VmData:") : NULL;
	rlim_t used = data ? strtoull(data + strlen("VmData:"), NULL, 10) * 1024 : 0;
	struct rlimit limit;

	if (getrlimit(RLIMIT_DATA, &limit) < 0)
		return -errno;
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, used + MEMORY_BYTES);
	return setrlimit(RLIMIT_DATA, &limit) < 0 ? -errno : 0;
}

int symbolizer_main(void)
{
	int r = privileges_drop_all("vecmond-symbols");

	if (r >= 0)
		r = limit_memory();
	if (r >= 0)
		r = syscall_filter_load(allowed_calls);
	if (r < 0) {
		log_error("The symbolizer cannot confine itself: %s", strerror(-r));
		return EXIT_FAILURE;
	}

	elf_version(EV_CURRENT);
	while (serve_request())
		continue;
	return EXIT_SUCCESS;
}

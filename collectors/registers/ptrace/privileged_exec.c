#include "collectors/registers/ptrace/privileged_exec.h"

#include "collectors/registers/ptrace/call.h"

#include <vecmond/file.h>

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define AUXILIARY_MAX 64

static uint64_t auxiliary_value(const Elf64_auxv_t *entry, uint64_t type)
{
	while (entry->a_type != AT_NULL && entry->a_type != type)
		entry++;
	return entry->a_un.a_val;
}

/* The name that was executed may be a script's, or a descriptor's that is closed by now. */
static bool names_program(pid_t pid, uint64_t address)
{
	char name[PATH_MAX] = "", path[PATH_MAX + 32];
	struct iovec local = { name, sizeof(name) - 1 };
	struct iovec remote = { (void *)(uintptr_t)address, sizeof(name) - 1 };
	struct stat named, running;

	process_vm_readv(pid, &local, 1, &remote, 1, 0);
	snprintf(path, sizeof(path), "/proc/%d/%s/%s", pid, name[0] == '/' ? "root" : "cwd", name);
	if (stat(path, &named) < 0)
		return false;
	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return stat(path, &running) == 0 && named.st_dev == running.st_dev &&
	       named.st_ino == running.st_ino;
}

static bool read_auxiliary(pid_t pid, Elf64_auxv_t entries[static AUXILIARY_MAX])
{
	char path[32];

	/* This is refused if the user may execute the program but not read it. */
	snprintf(path, sizeof(path), "/proc/%d/auxv", pid);
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, entries, AUXILIARY_MAX * sizeof(*entries)) >= 0;
}

bool privileged_exec_repeat(pid_t pid)
{
	Elf64_auxv_t entries[AUXILIARY_MAX + 1] = { 0 };

	if (geteuid() == 0 ||
	    (read_auxiliary(pid, entries) && !auxiliary_value(entries, AT_SECURE)))
		return false;

	uint64_t name = auxiliary_value(entries, AT_EXECFN);

	if (!name || !names_program(pid, name) || call_execute(pid, name) < 0)
		fprintf(stderr,
			"vecmond: pid %d began a program while it was traced; if that is "
			"set-user-id, it runs without its privileges\n",
			pid);
	return true;
}

#include "daemon/commands/doctor/port_holder.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <netinet/tcp.h>
#include <string.h>

static bool holds(const char *pid, const char *socket)
{
	char path[64], name[32];

	if (file_read_short(name, sizeof(name), "/proc/%s/comm", pid) < 0 ||
	    strcmp(name, "vecmond") != 0)
		return false;
	TEXT_FORMAT(path, "/proc/%s/fd", pid);
	CLEANUP(closedirp) DIR *fds = opendir(path);
	int folder = fds ? dirfd(fds) : -1;
	for (const struct dirent *fd; folder >= 0 && (fd = readdir(fds));) {
		char target[48] = "";

		if (readlinkat(folder, fd->d_name, target, sizeof(target) - 1) > 0 &&
		    strcmp(target, socket) == 0)
			return true;
	}
	return false;
}

static pid_t find_holder(const char *inode)
{
	CLEANUP(closedirp) DIR *proc = opendir("/proc");
	char socket[48];

	TEXT_FORMAT(socket, "socket:[%s]", inode);
	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && holds(entry->d_name, socket))
			return pid;
	}
	return 0;
}

static pid_t search_table(const char *path, unsigned port)
{
	CLEANUP(fclosep) FILE *table = fopen(path, "re");
	char line[256], local[8], state[4], inode[24];
	pid_t pid = 0;

	while (table && !pid && fgets(line, sizeof(line), table))
		if (sscanf(line, "%*s %*[^:]:%7s %*s %3s %*s %*s %*s %*s %*s %23s", local, state,
			   inode) == 3 &&
		    strtoul(local, NULL, 16) == port && strtoul(state, NULL, 16) == TCP_LISTEN)
			pid = find_holder(inode);
	return pid;
}

pid_t port_holder_find(unsigned port)
{
	return search_table("/proc/net/tcp", port) ?: search_table("/proc/net/tcp6", port);
}

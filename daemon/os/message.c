#include "daemon/os/message.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

union descriptor_space {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int) * MESSAGE_FDS_MAX)];
};

int message_send(int socket, const void *data, size_t size, const int fds[], size_t fd_count)
{
	union descriptor_space space = { .bytes = { 0 } };
	struct iovec part = { (void *)data, size };
	struct msghdr message = { .msg_iov = &part, .msg_iovlen = 1 };

	if (fd_count > MESSAGE_FDS_MAX)
		return -EMSGSIZE;
	if (fd_count > 0) {
		space.header.cmsg_level = SOL_SOCKET;
		space.header.cmsg_type = SCM_RIGHTS;
		space.header.cmsg_len = CMSG_LEN(sizeof(int) * fd_count);
		memcpy(space.bytes + CMSG_LEN(0), fds, sizeof(int) * fd_count);
		message.msg_control = &space;
		message.msg_controllen = CMSG_SPACE(sizeof(int) * fd_count);
	}
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

ssize_t message_receive(int socket, void *data, size_t size, int fds[], size_t *fd_count)
{
	union descriptor_space space;
	struct iovec part = { data, size };
	struct msghdr message = { .msg_iov = &part,
				  .msg_iovlen = 1,
				  .msg_control = &space,
				  .msg_controllen = sizeof(space) };
	size_t room = fd_count ? TAKE(*fd_count, 0) : 0, count = 0;
	int received[MESSAGE_FDS_MAX];

	ssize_t n = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	if (n < 0)
		return -errno;
	if (CMSG_FIRSTHDR(&message) && space.header.cmsg_type == SCM_RIGHTS) {
		count = (space.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(received, space.bytes + CMSG_LEN(0), count * sizeof(int));
	}

	bool fits = count <= room && !(message.msg_flags & (MSG_TRUNC | MSG_CTRUNC));
	for (size_t i = 0; i < count; i++)
		if (fits)
			fds[(*fd_count)++] = received[i];
		else
			close(received[i]);
	return fits ? n : -EMSGSIZE;
}

int message_wait(int socket, int seconds)
{
	struct pollfd wanted = { .fd = socket, .events = POLLIN };
	int r = TEMP_FAILURE_RETRY(poll(&wanted, 1, seconds * 1000));

	return r < 0 ? -errno : r == 0 ? -ETIMEDOUT : 0;
}

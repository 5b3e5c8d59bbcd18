/* The server process: one thread that waits for the collector's messages and for clients. */
#include "daemon/server/server.h"

#include "daemon/formats/metrics/totals.h"
#include "daemon/os/child.h"
#include "daemon/os/footprint.h"
#include "daemon/os/log.h"
#include "daemon/os/message.h"
#include "daemon/os/privileges.h"
#include "daemon/os/syscall_filter.h"
#include "daemon/server/http.h"
#include "daemon/server/profile_feed.h"
#include "daemon/server/replies.h"
#include "daemon/wire/policy.h"
#include "daemon/wire/protocol.h"
#include "daemon/wire/shared_buffer.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>

/* Few enough that a flood cannot push a new connection out before its request has been read. */
#define ACCEPTS_PER_ROUND 8
#define ACCEPT_RETRY_US 20000
#define LARGE_BLOCK_BYTES (256 << 10)

/* With none of these can it open a file, make a socket or start a program. */
static const char *const allowed_calls[] = {
	"accept4",
	"clock_nanosleep",
	"epoll_create1",
	"epoll_ctl",
	"epoll_pwait",
	"epoll_wait",
	"eventfd2",
	"fcntl",
	"fcntl64",
	"pread64",
	"read",
	"getpeername",
	"getsockname",
	"recv",
	"send",
	"recvfrom",
	"recvmsg",
	"sendmsg",
	"sendto",
	"setsockopt",
	"shutdown",
	"getsockopt",
	NULL,
};

struct descriptors {
	int fds[FD_COUNT_MAX];
	size_t count;
};

struct server {
	int epoll;
	int http_fd;
	struct descriptors held; /* Those of the last MESSAGE_CONFIGURE. */
	struct shared_buffer snapshots;
	struct shared_buffer histories;
	struct buffer_copy *policy_copy;
	struct policy policy;
	struct server_totals totals;
	struct profile_feed profiles;
	struct replies *replies;
	struct http *http;
};

static void descriptors_close(struct descriptors *descriptors)
{
	while (descriptors->count > 0)
		closep(&descriptors->fds[--descriptors->count]);
}

static void server_release(struct server *server)
{
	http_free(server->http);
	replies_free(server->replies);
	profile_feed_done(&server->profiles);
	free(server->policy_copy);
	descriptors_close(&server->held);
	shared_buffer_close(&server->snapshots);
	shared_buffer_close(&server->histories);
	closep(&server->epoll);
}

static int watch(struct server *server, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(server->epoll, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

static int set_up(struct server *server, struct descriptors *received)
{
	int r = shared_buffer_attach(MOVE_FD(received->fds[FD_SNAPSHOT]), &server->snapshots);

	if (r == 0)
		r = shared_buffer_attach(MOVE_FD(received->fds[FD_HISTORY]), &server->histories);
	server->profiles.fd = MOVE_FD(received->fds[FD_PROFILES]);
	if (r == 0)
		r = watch(server, server->profiles.fd);
	if (r < 0)
		return r;
	server->replies = replies_new(&server->snapshots, &server->histories, &server->totals);
	if (server->replies)
		server->http = http_new(&server->policy, server->replies, &server->profiles,
					&server->totals);
	if (!server->http)
		return -ENOMEM;

	r = syscall_filter_load(allowed_calls);
	if (r < 0 && r != -ENOMEM)
		log_warning("The server runs with no system-call filter: %s", strerror(-r));
	return r == -ENOMEM ? r : 0;
}

/* Takes over fd. */
static int adopt_policy(struct server *server, int fd)
{
	CLEANUP(freep) struct buffer_copy *copy = NULL;
	CLEANUP(shared_buffer_close) struct shared_buffer buffer = { 0 };
	struct policy policy;

	int r = shared_buffer_attach(fd, &buffer);
	if (r == 0)
		r = shared_buffer_read(&buffer, &copy);
	if (r == 0)
		r = policy_decode(copy, &policy);
	if (r < 0)
		return r;

	bool same_tls = server->policy_copy && policy_same_tls(&server->policy, &policy);
	free(server->policy_copy);
	server->policy_copy = MOVE(copy);
	server->policy = policy;
	if (same_tls) {
		http_follow_policy(server->http);
		return 0;
	}
	server->http_fd = http_start(server->http);
	return server->http_fd < 0 ? server->http_fd : watch(server, server->http_fd);
}

static int adopt_listeners(struct server *server, struct descriptors *received)
{
	/* The collector holds the same sockets, so closing them would not end the watch. */
	for (size_t i = FD_FIRST_LISTENER; i < server->held.count; i++)
		epoll_ctl(server->epoll, EPOLL_CTL_DEL, server->held.fds[i], NULL);
	descriptors_close(&server->held);

	for (size_t i = 0; i < FD_FIRST_LISTENER; i++)
		closep(&received->fds[i]);
	server->held = TAKE(*received, (struct descriptors){ 0 });
	for (size_t i = FD_FIRST_LISTENER; i < server->held.count; i++) {
		int r = watch(server, server->held.fds[i]);
		if (r < 0)
			return r;
	}
	return 0;
}

/* After an error the server exits, and its successor starts with the new settings. */
static int configure(struct server *server, struct descriptors *received)
{
	if (received->count <= FD_FIRST_LISTENER)
		return -EBADMSG;

	bool first = !server->http;
	int r = first ? set_up(server, received) : 0;
	if (r == 0)
		r = adopt_policy(server, MOVE_FD(received->fds[FD_POLICY]));
	if (first)
		footprint_shrink();
	return r < 0 ? r : adopt_listeners(server, received);
}

/* Returns -EPIPE when the collector has gone. */
static int read_messages(struct server *server)
{
	for (;;) {
		CLEANUP(descriptors_close) struct descriptors received = { .count = 0 };
		size_t count = FD_COUNT_MAX;
		char message;

		ssize_t n = message_receive(CHILD_SOCKET, &message, 1, received.fds, &count);
		if (n <= 0)
			return n == -EAGAIN ? 0 : n == 0 || n == -ECONNRESET ? -EPIPE : (int)n;
		received.count = count;

		int r = message == MESSAGE_CONFIGURE ? configure(server, &received) : 0;
		if (r < 0)
			return r;
		message_send(CHILD_SOCKET, &message, 1, NULL, 0);
	}
}

static void accept_clients(struct server *server, int listener)
{
	for (int i = 0; i < ACCEPTS_PER_ROUND; i++) {
		struct sockaddr_storage peer;
		socklen_t size = sizeof(peer);

		int fd = accept4(listener, (struct sockaddr *)&peer, &size,
				 SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (fd >= 0) {
			http_adopt(server->http, fd, (struct sockaddr *)&peer, size);
			continue;
		}
		/* The listener stays readable, so without a pause the loop would spin. */
		if (errno != EAGAIN && errno != ECONNABORTED)
			usleep(ACCEPT_RETRY_US);
		return;
	}
}

static int serve_one_round(struct server *server, int wait_ms)
{
	struct epoll_event events[LISTENERS_MAX + 3];

	int count = epoll_wait(server->epoll, events, ARRAY_LEN(events), wait_ms);
	if (count < 0)
		return errno == EINTR ? 0 : -errno;

	/* New settings come first, and may close the listeners that the other events are about. */
	for (int i = 0; i < count; i++)
		if (events[i].data.fd == CHILD_SOCKET)
			return read_messages(server);
	for (int i = 0; i < count; i++)
		if (events[i].data.fd == server->profiles.fd)
			profile_feed_receive(&server->profiles);
		else if (events[i].data.fd != server->http_fd)
			accept_clients(server, events[i].data.fd);
	return 0;
}

static int serve(void)
{
	CLEANUP(server_release)
	struct server server = { .epoll = epoll_create1(EPOLL_CLOEXEC), .profiles.fd = -1 };
	int r = server.epoll < 0 ? -errno : watch(&server, CHILD_SOCKET);
	while (r == 0)
		r = serve_one_round(&server, server.http ? http_run(server.http) : -1);
	return r;
}

int server_main(void)
{
	signal(SIGPIPE, SIG_IGN);
	/* A Date header needs the time zone's file, which the filter puts out of reach. */
	tzset();
	/* Left to itself, glibc raises these to the largest block so far and keeps the memory. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
	mallopt(M_TRIM_THRESHOLD, 2 * LARGE_BLOCK_BYTES);

	int r = privileges_drop_all("vecmond-server");
	if (r == 0)
		r = serve();
	if (r == -EPIPE)
		return EXIT_SUCCESS;
	log_error("The server process cannot go on: %s", strerror(-r));
	return EXIT_FAILURE;
}

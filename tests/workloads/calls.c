/* calls SECONDS [CASE]...: makes system calls that a stop could cut short or fail, for that long in
 * each case, and prints whether they all went as they do undisturbed.
 * calls SECONDS exec PROGRAM [ARG]...: keeps executing a program from children that are busy.
 * calls user: prints the effective user id. */
#include <vecmond/base.h>

#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>

#define SIZE (4 << 20)
#define MESSAGES 256
#define PIPE_SIZE (1 << 20)
#define TIMERS 64
#define PARTS(buffer)                                                                              \
	(struct iovec[])                                                                           \
	{                                                                                          \
		{ buffer, 7 }, { NULL, 0 }, { (buffer) + 7, SIZE / 2 - 7 },                        \
			{ (buffer) + SIZE / 2, SIZE / 2 }                                          \
	}

static char pattern[SIZE], received[SIZE];
static int file;

static void spin(uint64_t time_ns)
{
	for (uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + time_ns;
	     clock_ns(CLOCK_MONOTONIC) < end_ns;)
		continue;
}

static bool use_write(int fd)
{
	return write(fd, pattern, SIZE) == SIZE;
}

static bool use_writev(int fd)
{
	return writev(fd, PARTS(pattern), 4) == SIZE &&
	       pwritev2(fd, PARTS(pattern), 4, -1, 0) == SIZE;
}

static bool use_send(int fd)
{
	struct msghdr message = { .msg_iov = PARTS(pattern), .msg_iovlen = 4 };

	return send(fd, pattern, SIZE, 0) == SIZE && sendmsg(fd, &message, 0) == SIZE;
}

static bool use_sendfile(int fd)
{
	off_t from = 0;

	return sendfile(fd, file, &from, SIZE) == SIZE && from == SIZE;
}

static bool use_copy(int fd)
{
	off64_t from = 0, to = 0;

	return copy_file_range(file, &from, fd, &to, 2 * SIZE, 0) == SIZE && to == SIZE;
}

/* Also spoils what was received, for the next call. */
static bool got_pattern(ssize_t size)
{
	bool same = size == SIZE && memcmp(received, pattern, SIZE) == 0;

	memset(received, 0, SIZE);
	return same;
}

static bool use_recv(int fd)
{
	struct msghdr message = { .msg_iov = PARTS(received), .msg_iovlen = 4 };

	return got_pattern(recv(fd, received, SIZE, MSG_WAITALL)) &&
	       got_pattern(recvmsg(fd, &message, MSG_WAITALL));
}

/* Each message is an equal part of the buffer. Returns whether all were moved whole. */
static bool move_messages(int fd, char *buffer, bool sends, unsigned count)
{
	struct iovec parts[MESSAGES];
	struct mmsghdr messages[MESSAGES];
	size_t size = SIZE / count;

	for (unsigned i = 0; i < count; i++) {
		parts[i] = (struct iovec){ buffer + i * size, size };
		messages[i] =
			(struct mmsghdr){ .msg_hdr = { .msg_iov = &parts[i], .msg_iovlen = 1 } };
	}

	bool whole = (sends ? sendmmsg(fd, messages, count, 0)
			    : recvmmsg(fd, messages, count, 0, NULL)) == (int)count;

	for (unsigned i = 0; i < count; i++)
		whole &= messages[i].msg_len == size;
	return whole;
}

/* The large messages do not fit the socket, and can be cut in the middle. */
static bool use_sendmmsg(int fd)
{
	return move_messages(fd, pattern, true, MESSAGES) && move_messages(fd, pattern, true, 4);
}

static bool use_recvmmsg(int fd)
{
	return move_messages(fd, received, false, MESSAGES) && got_pattern(SIZE);
}

static bool use_splice(int fd)
{
	int ends[2];

	if (pipe(ends) < 0)
		return false;

	ssize_t size = fcntl(ends[1], F_SETPIPE_SZ, PIPE_SIZE);
	bool right = size > 0;

	for (ssize_t place = 0; right && place < SIZE; place += size)
		right = write(ends[1], pattern + place, size) == size &&
			splice(ends[0], NULL, fd, NULL, SIZE, 0) == size;
	close(ends[0]), close(ends[1]);
	return right;
}

/* Waits for timers that end one after another, each of which wakes the call. */
static bool use_io_getevents(int fd)
{
	static aio_context_t context;
	struct iocb polls[TIMERS];
	struct io_event events[TIMERS];
	bool right = true;

	(void)fd;
	if (!context && syscall(SYS_io_setup, TIMERS, &context) < 0)
		return errno == ENOSYS || errno == EPERM;
	for (int i = 0; i < TIMERS; i++) {
		struct itimerspec when = { .it_value.tv_nsec = (i + 1) * 30 * (long)NS_PER_US };
		struct iocb *request = &polls[i];

		*request = (struct iocb){ .aio_lio_opcode = IOCB_CMD_POLL,
					  .aio_fildes = timerfd_create(CLOCK_MONOTONIC, 0),
					  .aio_buf = POLLIN };
		timerfd_settime((int)request->aio_fildes, 0, &when, NULL);
		right &= syscall(SYS_io_submit, context, 1, &request) == 1;
	}
	right = right && syscall(SYS_io_getevents, context, TIMERS, TIMERS, events, NULL) == TIMERS;
	for (int i = 0; i < TIMERS; i++)
		close((int)polls[i].aio_fildes);
	return right;
}

static bool use_read(int fd)
{
	return read(fd, received, SIZE) == SIZE && pread(fd, received, SIZE, 0) == SIZE &&
	       readv(fd, PARTS(received), 4) == SIZE && preadv(fd, PARTS(received), 4, 0) == SIZE &&
	       preadv2(fd, PARTS(received), 4, -1, 0) == SIZE;
}

static bool use_getrandom(int fd)
{
	(void)fd;
	return getrandom(received, SIZE, 0) == SIZE;
}

/* These are short by nature, and a call that went on would never return. */
static bool use_short_calls(int fd)
{
	int pair[2], ends[2];
	off_t from = 0;

	(void)fd;
	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) < 0 || pipe(ends) < 0)
		return false;

	bool right = send(pair[0], pattern, 60000, 0) == 60000 &&
		     recv(pair[1], received, SIZE, MSG_WAITALL) == 60000 &&
		     sendfile(ends[1], file, &from, SIZE) == from &&
		     read(ends[0], received, SIZE) == from;

	close(pair[0]), close(pair[1]), close(ends[0]), close(ends[1]);
	return right;
}

static bool use_waits(int fd)
{
	struct epoll_event event;
	sigset_t none;
	int poller = epoll_create1(0);

	sigemptyset(&none);
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_usec = 1 },
		   sizeof(struct timeval));
	bool right = epoll_wait(poller, &event, 1, 1) == 0 && recv(fd, received, 1, 0) < 0 &&
		     errno == EAGAIN;

	for (int i = 0; right && i < 200; i++)
		right = sigtimedwait(&none, NULL, &(struct timespec){ .tv_nsec = 1 }) < 0 &&
			errno == EAGAIN;
	close(poller);
	return right;
}

static void on_alarm(int number)
{
	(void)number;
}

/* A signal with a handler must still end a call: nobody takes these bytes. */
static bool use_alarm(int fd)
{
	int pair[2];

	(void)fd;
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) < 0)
		return false;
	ualarm(1000, 1000);

	ssize_t sent = write(pair[0], pattern, SIZE);

	ualarm(0, 0);
	close(pair[0]);

	bool right = recv(pair[1], received, SIZE, MSG_WAITALL) == MAX(sent, 0) &&
		     memcmp(received, pattern, MAX(sent, 0)) == 0;

	close(pair[1]);
	return right;
}

/* Checks what arrives, and pesters the sender with signals that it ignores. */
static int drain(int fd)
{
	size_t place = 0;

	for (ssize_t size; (size = read(fd, received, SIZE - place)) > 0;
	     place = (place + size) % SIZE)
		if (memcmp(received, pattern + place, size) != 0 ||
		    kill(getppid(), place % 3 ? SIGWINCH : SIGPIPE) < 0)
			return 1;
	return place != 0;
}

static int feed(int fd)
{
	while (write(fd, pattern, SIZE) == SIZE)
		continue;
	return errno != EPIPE && errno != ECONNRESET && write(fd, "", 1) >= 0;
}

static int feed_messages(int fd)
{
	for (size_t place = 0; write(fd, pattern + place, SIZE / MESSAGES) > 0;)
		place = (place + SIZE / MESSAGES) % SIZE;
	return errno != EPIPE && errno != ECONNRESET;
}

static int idle(int fd)
{
	return (int)read(fd, received, 1);
}

static const struct use {
	const char *name;
	bool (*call)(int fd);
	int (*peer)(int fd); /* At the other end of a socket, or of a pipe. */
	bool is_pipe;
	const char *path; /* Without a peer; NULL for a new file. */
} uses[] = {
	{ "write", use_write, drain, true, NULL },
	{ "writev", use_writev, drain, true, NULL },
	{ "send", use_send, drain, false, NULL },
	{ "sendfile", use_sendfile, drain, false, NULL },
	{ "recv", use_recv, feed, false, NULL },
	{ "sendmmsg", use_sendmmsg, drain, false, NULL },
	{ "recvmmsg", use_recvmmsg, feed_messages, false, NULL },
	{ "splice", use_splice, drain, false, NULL },
	{ "io_getevents", use_io_getevents, NULL, false, NULL },
	{ "waits", use_waits, idle, false, NULL },
	{ "copy", use_copy, NULL, false, NULL },
	{ "zero", use_read, NULL, false, "/dev/zero" },
	{ "urandom", use_read, NULL, false, "/dev/urandom" },
	{ "getrandom", use_getrandom, NULL, false, NULL },
	{ "short", use_short_calls, NULL, false, NULL },
	{ "alarm", use_alarm, NULL, false, NULL },
};

static int connect_to_peer(const struct use *use)
{
	int type = use->peer == feed_messages ? SOCK_SEQPACKET : SOCK_STREAM;
	int ends[2];

	if ((use->is_pipe ? pipe(ends) : socketpair(AF_UNIX, type, 0, ends)) < 0)
		return -1;
	if (fork() == 0) {
		close(ends[1]);
		_exit(use->peer(ends[0]));
	}
	close(ends[0]);
	return ends[1];
}

static bool try_use(const struct use *use, uint64_t time_ns)
{
	int fd = use->peer   ? connect_to_peer(use)
		 : use->path ? open(use->path, O_RDONLY)
			     : memfd_create("copy", 0);
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + time_ns;
	bool right = true;
	int status = 0;

	while (right && clock_ns(CLOCK_MONOTONIC) < end_ns)
		right = use->call(fd);
	close(fd);
	wait(&status);
	printf("%s: %s\n", use->name, right && status == 0 ? "right" : "WRONG");
	return right && status == 0;
}

/* A large environment keeps execve() busy for long enough to be sampled. */
static int keep_executing(uint64_t time_ns, char *command[])
{
	static char variable[100000] = "A=";
	char *environment[16] = { 0 };
	int status = 0;

	memset(variable + 2, 'a', sizeof(variable) - 3);
	for (size_t i = 0; i + 1 < ARRAY_LEN(environment); i++)
		environment[i] = variable;
	for (uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + time_ns;
	     status == 0 && clock_ns(CLOCK_MONOTONIC) < end_ns; wait(&status))
		if (fork() == 0) {
			spin(15 * NS_PER_MS);
			execve(command[0], command, environment);
			_exit(1);
		}
	return status != 0;
}

int main(int argc, char *argv[])
{
	uint64_t time_ns = argc > 1 ? (uint64_t)(strtod(argv[1], NULL) * NS_PER_S) : 0;
	bool right = true;

	if (argc == 2 && strcmp(argv[1], "user") == 0)
		return printf("%u\n", geteuid()) < 0;
	if (argc > 3 && strcmp(argv[2], "exec") == 0)
		return keep_executing(time_ns, argv + 3);

	for (size_t i = 0; i < SIZE; i++)
		pattern[i] = (char)(i % 251 + i / 65521);
	file = memfd_create("pattern", 0);
	signal(SIGPIPE, SIG_IGN);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	if (time_ns == 0 || !use_write(file)) {
		fputs("Usage: calls SECONDS [CASE]... | calls SECONDS exec PROGRAM [ARG]...\n",
		      stderr);
		return 2;
	}
	for (size_t i = 0; i < ARRAY_LEN(uses); i++) {
		bool wanted = argc == 2;

		for (int j = 2; j < argc; j++)
			wanted |= strcmp(argv[j], uses[i].name) == 0;
		right &= !wanted || try_use(&uses[i], time_ns);
	}
	return !right;
}

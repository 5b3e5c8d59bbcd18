#include "collectors/registers/ptrace/transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/major.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#define PATH_SIZE 48

enum layout {
	BUFFER,	 /* An address, and then a size. */
	VECTOR,	 /* An array of struct iovec, and then their number. */
	MESSAGE, /* A struct msghdr, and then flags. */
	COUNT,	 /* A size. The kernel keeps the position. */
	/* The last two count items, and not bytes. */
	MESSAGES, /* An array of struct mmsghdr, and then their number. */
	EVENTS,	  /* The least and the most to get, and then an array of struct io_event. */
};

struct transfer_kind {
	long number;
	bool (*runs_to_end)(pid_t tid, const struct call *call);
	enum layout layout;
	unsigned place; /* Of the layout's first argument. */
	/* The rest of a vector goes buffer by buffer, which leaves the program's memory alone. */
	long buffer_call;
};

static const char *descriptor_path(char path[static PATH_SIZE], pid_t tid, uint64_t fd)
{
	snprintf(path, PATH_SIZE, "/proc/%d/fd/%d", tid, (int)fd);
	return path;
}

/* All zeros if it is unknown. */
static struct stat file_of(pid_t tid, uint64_t fd)
{
	char path[PATH_SIZE];
	struct stat file = { 0 };

	stat(descriptor_path(path, tid, fd), &file);
	return file;
}

static bool always(pid_t tid, const struct call *call)
{
	(void)tid, (void)call;
	return true;
}

/* Only a fatal signal cuts a write to a disk. */
static bool is_stream(pid_t tid, const struct call *call)
{
	mode_t mode = file_of(tid, call->arguments[0]).st_mode;

	return S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISCHR(mode);
}

static bool is_plain_stream(pid_t tid, const struct call *call)
{
	return (uint32_t)call->arguments[5] == 0 && is_stream(tid, call);
}

static uint64_t socket_flags(const struct call *call)
{
	return call->arguments[call->number == SYS_sendmsg || call->number == SYS_recvmsg ? 2 : 3];
}

/* With these flags, two calls do not add up to one. */
static bool sends_plainly(pid_t tid, const struct call *call)
{
	(void)tid;
	return !(socket_flags(call) & (MSG_OOB | MSG_ZEROCOPY | MSG_FASTOPEN));
}

/* Such as /dev/zero and /dev/urandom. Other reads return what there is. */
static bool is_endless(pid_t tid, const struct call *call)
{
	struct stat file = file_of(tid, call->arguments[0]);

	return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR &&
	       minor(file.st_rdev) != 11; /* /dev/kmsg has records. */
}

/* sendfile() stops when a pipe is full, and its caller may be the one to empty it. */
static bool is_no_pipe(pid_t tid, const struct call *call)
{
	return !S_ISFIFO(file_of(tid, call->arguments[0]).st_mode);
}

/* Into a pipe, splice() moves only what fits. Out of one, it goes on until the pipe is empty. */
static bool empties_a_pipe(pid_t tid, const struct call *call)
{
	return !S_ISFIFO(file_of(tid, call->arguments[2]).st_mode);
}

static bool waits_for_each_message(pid_t tid, const struct call *call)
{
	(void)tid;
	return !(socket_flags(call) &
		 (MSG_DONTWAIT | MSG_WAITFORONE | MSG_PEEK | MSG_OOB | MSG_ERRQUEUE));
}

/* MSG_WAITALL means nothing to a socket of datagrams. */
static bool waits_for_all(pid_t tid, const struct call *call)
{
	char path[PATH_SIZE], protocol[32] = "";

	if ((socket_flags(call) & (MSG_WAITALL | MSG_PEEK | MSG_OOB | MSG_ERRQUEUE)) != MSG_WAITALL)
		return false;
	getxattr(descriptor_path(path, tid, call->arguments[0]), "system.sockprotoname", protocol,
		 sizeof(protocol) - 1);
	return strstr(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
}

static const struct transfer_kind kinds[] = {
	{ SYS_write, is_stream, BUFFER, 1, 0 },
	{ SYS_writev, is_stream, VECTOR, 1, SYS_write },
	{ SYS_pwritev2, is_plain_stream, VECTOR, 1, SYS_write },
	{ SYS_sendto, sends_plainly, BUFFER, 1, 0 },
	{ SYS_sendmsg, sends_plainly, MESSAGE, 1, SYS_sendto },
	{ SYS_read, is_endless, BUFFER, 1, 0 },
	{ SYS_pread64, is_endless, BUFFER, 1, 0 },
	{ SYS_readv, is_endless, VECTOR, 1, SYS_read },
	{ SYS_preadv, is_endless, VECTOR, 1, SYS_read },
	{ SYS_preadv2, is_endless, VECTOR, 1, SYS_read },
	{ SYS_recvfrom, waits_for_all, BUFFER, 1, 0 },
	{ SYS_recvmsg, waits_for_all, MESSAGE, 1, SYS_recvfrom },
	{ SYS_getrandom, always, BUFFER, 0, 0 },
	{ SYS_sendfile, is_no_pipe, COUNT, 3, 0 },
	{ SYS_copy_file_range, always, COUNT, 4, 0 },
	{ SYS_splice, empties_a_pipe, COUNT, 4, 0 },
	{ SYS_sendmmsg, sends_plainly, MESSAGES, 1, 0 },
	{ SYS_recvmmsg, waits_for_each_message, MESSAGES, 1, 0 },
	{ SYS_io_getevents, always, EVENTS, 1, 0 },
	{ SYS_io_pgetevents, always, EVENTS, 1, 0 },
};

static bool read_memory(pid_t tid, uint64_t address, void *target, size_t size)
{
	struct iovec local = { target, size }, remote = { (void *)(uintptr_t)address, size };

	return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* Sets next's address and size to what is left of the first buffer that is not done. */
static bool find_buffer(pid_t tid, uint64_t address, uint64_t count, uint64_t done,
			struct call *next)
{
	struct iovec buffers[IOV_MAX];

	if (count > IOV_MAX || !read_memory(tid, address, buffers, count * sizeof(*buffers)))
		return false;
	for (size_t i = 0; i < count; done -= buffers[i++].iov_len)
		if (done < buffers[i].iov_len) {
			next->arguments[1] = (uintptr_t)buffers[i].iov_base + done;
			next->arguments[2] = buffers[i].iov_len - done;
			return true;
		}
	return false;
}

static bool find_message_buffer(pid_t tid, const struct call *call, struct call *next)
{
	struct msghdr message;

	/* Control data that was received has ended the call. */
	if (!read_memory(tid, call->arguments[1], &message, sizeof(message)) ||
	    (call->number == SYS_recvmsg && message.msg_controllen > 0))
		return false;
	next->arguments[3] = socket_flags(call);
	next->arguments[4] = next->arguments[5] = 0;
	return find_buffer(tid, (uintptr_t)message.msg_iov, message.msg_iovlen, call->result, next);
}

static uint64_t address_of_message(const struct call *call, uint64_t number)
{
	return call->arguments[1] + number * sizeof(struct mmsghdr);
}

/* On a stream, sendmmsg() counts a message even if it has sent only the start of it. If that was
 * so with the last one, this gives the message and the call that sends more of it. */
static bool find_cut_message(pid_t tid, const struct call *call, struct mmsghdr *ret_message,
			     struct call *ret_next)
{
	*ret_next = *call;
	ret_next->number = SYS_sendto;
	ret_next->arguments[4] = ret_next->arguments[5] = 0;
	return call->number == SYS_sendmmsg &&
	       read_memory(tid, address_of_message(call, call->result - 1), ret_message,
			   sizeof(*ret_message)) &&
	       find_buffer(tid, (uintptr_t)ret_message->msg_hdr.msg_iov,
			   ret_message->msg_hdr.msg_iovlen, ret_message->msg_len, ret_next);
}

/* recvmmsg() writes back how much of its timeout is left. */
static bool has_timed_out(pid_t tid, const struct call *call)
{
	struct timespec left = { 0 };

	if (call->number != SYS_recvmmsg || !call->arguments[4])
		return false;
	read_memory(tid, call->arguments[4], &left, sizeof(left));
	return left.tv_sec == 0 && left.tv_nsec == 0;
}

static bool next_messages(pid_t tid, const struct call *call, struct call *ret)
{
	uint64_t wanted = (uint32_t)call->arguments[2], done = call->result;
	struct mmsghdr message;

	if (find_cut_message(tid, call, &message, ret))
		return true;
	if (call->number == SYS_sendmmsg)
		wanted = MIN(wanted, IOV_MAX); /* It sends no more in one call. */
	*ret = *call;
	ret->arguments[1] = address_of_message(call, done);
	ret->arguments[2] = wanted - done;
	return done < wanted && !has_timed_out(tid, call);
}

/* A timeout gives a short count too, and starts again with each call. So that happens only once. */
static bool next_events(const struct transfer *transfer, struct call *ret)
{
	const struct call *call = &transfer->call;
	uint64_t done = call->result;
	bool has_timeout = call->arguments[4] != 0;

	*ret = *call;
	ret->arguments[1] -= done;
	ret->arguments[2] -= done;
	ret->arguments[3] += done * sizeof(struct io_event);
	return done < call->arguments[1] && !(has_timeout && transfer->later_parts > 0);
}

/* Linux moves no more than this in one call. */
static uint64_t transfer_max(void)
{
	return INT_MAX & ~(sysconf(_SC_PAGESIZE) - 1);
}

static bool next_bytes(pid_t tid, const struct transfer *transfer, struct call *ret)
{
	const struct transfer_kind *kind = transfer->kind;
	const struct call *call = &transfer->call;
	uint64_t done = call->result,
		 *size = &ret->arguments[kind->place + (kind->layout != COUNT)];
	bool found;

	*ret = *call;
	if (kind->layout == VECTOR || kind->layout == MESSAGE) {
		ret->number = kind->buffer_call;
		found = kind->layout == MESSAGE ? find_message_buffer(tid, call, ret)
						: find_buffer(tid, call->arguments[1],
							      call->arguments[2], done, ret);
	} else {
		found = done < *size;
		*size -= done;
		if (kind->layout == BUFFER)
			ret->arguments[kind->place] += done;
	}
	/* The first call would not have waited for the pipe to fill again. */
	if (call->number == SYS_splice)
		ret->arguments[5] |= SPLICE_F_NONBLOCK;
	*size = MIN(*size, transfer_max() - done);
	return found && *size > 0;
}

bool transfer_next(pid_t tid, const struct transfer *transfer, struct call *ret)
{
	switch (transfer->kind->layout) {
	case MESSAGES:
		return next_messages(tid, &transfer->call, ret);
	case EVENTS:
		return next_events(transfer, ret);
	default:
		return next_bytes(tid, transfer, ret);
	}
}

void transfer_count(pid_t tid, struct transfer *transfer, uint64_t moved)
{
	struct call *call = &transfer->call, part;
	struct mmsghdr message;

	transfer->later_parts++;
	if (!find_cut_message(tid, call, &message, &part)) {
		call->result += (int64_t)moved;
		return;
	}

	uint64_t address =
		address_of_message(call, call->result - 1) + offsetof(struct mmsghdr, msg_len);
	struct iovec local = { &message.msg_len, sizeof(message.msg_len) };
	struct iovec remote = { (void *)(uintptr_t)address, sizeof(message.msg_len) };

	message.msg_len += (unsigned)moved;
	process_vm_writev(tid, &local, 1, &remote, 1, 0);
}

bool transfer_find(pid_t tid, const struct call *call, struct transfer *ret)
{
	struct call next;

	for (size_t i = 0; call->result > 0 && i < ARRAY_LEN(kinds); i++)
		if (kinds[i].number == call->number) {
			*ret = (struct transfer){ .call = *call, .kind = &kinds[i] };
			return transfer_next(tid, ret, &next) && kinds[i].runs_to_end(tid, call);
		}
	return false;
}

#include "daemon/service/profile_supply.h"

#include "daemon/os/loop.h"
#include "daemon/os/message.h"
#include "daemon/profiles/profiler.h"
#include "daemon/wire/profile_wire.h"
#include "daemon/wire/shared_buffer.h"

#include <errno.h>
#include <sys/socket.h>

/* The server paces itself, but is not trusted to. */
#define REST_NS (250 * NS_PER_MS)

static int on_request(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct profile_supply *supply = context;
	CLEANUP(shared_buffer_close) struct shared_buffer buffer = { 0 };
	struct profile profile;
	uint32_t seconds;

	(void)events;
	sd_event_source_set_enabled(source, SD_EVENT_OFF);
	timer_set(supply->rest, clock_ns(CLOCK_MONOTONIC) + REST_NS);
	if (message_receive(fd, &seconds, sizeof(seconds), NULL, NULL) != sizeof(seconds))
		return 0;

	/* After a failure the server asks again. */
	profiler_ask(supply->profiler, seconds, clock_ns(CLOCK_MONOTONIC));
	profiler_lend(supply->profiler, &profile);
	if (shared_buffer_open("vecmond-profile", &buffer) == 0 &&
	    profile_post(&buffer, &profile) == 0)
		message_send(fd, "", 1, &buffer.fd, 1);
	return 0;
}

static int on_rested(sd_event_source *source, uint64_t usec, void *context)
{
	const struct profile_supply *supply = context;

	(void)source, (void)usec;
	return sd_event_source_set_enabled(supply->requests, SD_EVENT_ON);
}

int profile_supply_open(struct profile_supply *supply, sd_event *loop)
{
	int fds[2];

	*supply = (struct profile_supply){ .server_fd = -1 };
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds) < 0)
		return -errno;
	supply->server_fd = fds[1];

	int r = sd_event_add_io(loop, &supply->requests, fds[0], EPOLLIN, on_request, supply);
	if (r < 0) {
		close(fds[0]);
		return r;
	}
	sd_event_source_set_io_fd_own(supply->requests, true);
	return timer_add(loop, on_rested, supply, &supply->rest);
}

void profile_supply_close(struct profile_supply *supply)
{
	sd_event_source_disable_unref(supply->requests);
	sd_event_source_disable_unref(supply->rest);
	closep(&supply->server_fd);
}

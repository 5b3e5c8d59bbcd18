#include "daemon/server/profile_feed.h"

#include "daemon/os/message.h"
#include "daemon/server/connections.h"
#include "daemon/wire/profile_wire.h"
#include "daemon/wire/shared_buffer.h"

#include <errno.h>

/* However many clients ask, the collector copies its window at most this often. */
#define PAUSE_NS (500 * NS_PER_MS)
#define RETRY_NS (3 * NS_PER_S)
#define PATIENCE_NS (10 * NS_PER_S)

static bool has_answer(const struct profile_feed *feed, const struct profile_wait *wait)
{
	return feed->copy && feed->asked_ns >= wait->after_ns;
}

int profile_feed_get(const struct profile_feed *feed, struct profile_wait *wait, bool patient,
		     struct profile *ret)
{
	const struct profile_span *span = &feed->profile.span;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), wanted_ns = wait->seconds * NS_PER_S;

	wait->after_ns = wait->after_ns ?: now_ns;
	if (!has_answer(feed, wait)) {
		wait->waiting = now_ns < wait->after_ns + PATIENCE_NS;
		return wait->waiting ? -EINPROGRESS : -ESTALE;
	}

	bool is_full = span->end_ns >= span->start_ns + wanted_ns;
	wait->waiting = !is_full && patient && !TAKE(wait->for_window, true);
	if (wait->waiting) {
		wait->after_ns = feed->answered_ns + span->start_ns + wanted_ns - span->end_ns;
		return -EINPROGRESS;
	}
	*ret = feed->profile;
	ret->span.start_ns = is_full ? span->end_ns - wanted_ns : MIN(span->start_ns, span->end_ns);
	return 0;
}

void profile_feed_receive(struct profile_feed *feed)
{
	CLEANUP(shared_buffer_close) struct shared_buffer buffer = { 0 };
	size_t count = 1;
	char byte;
	int fd;

	if (message_receive(feed->fd, &byte, 1, &fd, &count) <= 0 || count != 1)
		return;
	free(MOVE(feed->copy));
	feed->answered = true;
	feed->answered_ns = clock_ns(CLOCK_MONOTONIC);
	if (shared_buffer_attach(fd, &buffer) == 0 &&
	    shared_buffer_read(&buffer, &feed->copy) == 0 &&
	    profile_decode(feed->copy, &feed->profile) < 0)
		free(MOVE(feed->copy));
}

/* Returns when to try again, or to look for a missing answer. */
static uint64_t ask(struct profile_feed *feed, uint32_t seconds, uint64_t now_ns)
{
	uint64_t allowed_ns = feed->asked_ns + (feed->answered ? PAUSE_NS : RETRY_NS);

	if (now_ns < allowed_ns)
		return allowed_ns;
	free(MOVE(feed->copy));
	feed->asked_ns = now_ns;
	feed->answered = false;
	message_send(feed->fd, &seconds, sizeof(seconds), NULL, 0);
	return now_ns + RETRY_NS;
}

uint64_t profile_feed_run(struct profile_feed *feed, struct connections *all)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), due_ns = UINT64_MAX;
	struct connection *next = all->waiting_count > 0 ? TAILQ_FIRST(&all->list) : NULL;
	uint32_t seconds = 0;

	for (struct connection *each; (each = next);) {
		const struct profile_wait *wait = &each->profile_wait;

		next = TAILQ_NEXT(each, link);
		if (each->stage != STAGE_WAITING)
			continue;
		if (has_answer(feed, wait) || now_ns >= wait->after_ns + PATIENCE_NS) {
			connections_advance(all, each, STAGE_RECEIVING);
			due_ns = 0;
		} else if (now_ns < wait->after_ns) {
			due_ns = MIN(due_ns, wait->after_ns);
		} else {
			seconds = MAX(seconds, wait->seconds);
		}
	}
	if (due_ns == 0)
		return 0;
	if (feed->copy && now_ns >= feed->answered_ns + PAUSE_NS)
		free(MOVE(feed->copy));
	if (feed->copy)
		due_ns = MIN(due_ns, feed->answered_ns + PAUSE_NS);

	uint64_t ask_ns = seconds ? ask(feed, seconds, now_ns) : UINT64_MAX;
	return MIN(due_ns, ask_ns);
}

void profile_feed_done(struct profile_feed *feed)
{
	free(feed->copy);
	closep(&feed->fd);
}

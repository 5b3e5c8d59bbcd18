/* The server's end of the socket for profiles, and the requests that wait for one.
 *
 * Each request waits for an answer from the collector that is newer than itself. If stacks have not
 * been kept for as long as it asks, it waits until they have. Times are CLOCK_MONOTONIC. */
#pragma once

#include <vecmond/profile.h>

struct buffer_copy;
struct connections;

/* Of one request. Starts as all zeros. */
struct profile_wait {
	unsigned seconds;
	uint64_t after_ns; /* The answer must have been asked for after this. */
	bool for_window;   /* It has already been put off until the window is full. */
	bool waiting;
};

/* The owner sets fd. The rest starts zeroed. */
struct profile_feed {
	int fd;
	uint64_t asked_ns;
	bool answered;
	uint64_t answered_ns;
	struct buffer_copy *copy; /* The answer, for as long as the requests need it. */
	struct profile profile;
};

/* Lends the last wait->seconds, or without patience as much of that as there is. Returns
 * -EINPROGRESS if the request must be suspended and try again, or -ESTALE if the collector does not
 * answer. Rows can lie outside the span. */
int profile_feed_get(const struct profile_feed *feed, struct profile_wait *wait, bool patient,
		     struct profile *ret);

/* For when fd is readable. */
void profile_feed_receive(struct profile_feed *feed);

/* Asks the collector, and resumes the requests that can go on. Returns when it is next due. */
uint64_t profile_feed_run(struct profile_feed *feed, struct connections *all);

void profile_feed_done(struct profile_feed *feed);

/* Basic authentication that a flood of wrong passwords cannot turn against the host or a scraper.
 *
 * A password that has passed bcrypt is remembered for the address that sent it, and passes at once
 * from then on. Any other waits, its connection suspended. The waiting are checked one at a time,
 * the address whose last failure is oldest first, and a failure is followed by a rest. */
#pragma once

#include "daemon/server/connections.h"

#define LOGINS_REMEMBERED 128
#define LOGIN_DIGEST_SIZE 32
#define FAILURE_BUCKETS 256

struct logins {
	uint8_t remembered[LOGINS_REMEMBERED][LOGIN_DIGEST_SIZE];
	size_t next_slot;
	uint64_t failed_ns[FAILURE_BUCKETS]; /* The last failure, by a hash of the address. */
	uint64_t rest_until_ns;
};

/* What is known of the current request's password without running bcrypt. A missing one is wrong.
 * If it is unchecked, suspend the connection and ask again when it resumes. */
enum password_check logins_look_up(const struct logins *logins, const struct policy *policy,
				   const struct connection *connection);

/* Checks one suspended connection, if it is time to, and resumes it. Returns when the next call is
 * due, or UINT64_MAX. */
uint64_t logins_check_next(struct logins *logins, struct connections *all);

/* The open connections, with their deadlines and limits.
 *
 * libmicrohttpd's own timeout starts again with every byte, and its limits turn away the newcomer,
 * so whoever came first could keep everyone else out. Here each stage of a request has a deadline,
 * and at a limit the connection that has waited longest makes room. */
#pragma once

#include "daemon/formats/metrics/totals.h"
#include "daemon/server/profile_feed.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <sys/queue.h>

struct policy;

/* An address with open connections. IPv4 is held as IPv4-mapped IPv6. */
struct client {
	LIST_ENTRY(client) link;
	struct in6_addr address;
	unsigned connection_count;
};

enum stage {
	STAGE_RECEIVING,
	STAGE_SUSPENDED, /* Until its password has been checked. */
	STAGE_WAITING,	 /* Suspended until a profile is ready, which has its own deadline. */
	STAGE_REPLYING,
	STAGE_KEPT_ALIVE, /* Until the next request's headers are complete. */
	STAGE_DROPPED,	  /* Shut down and off the list, until libmicrohttpd closes it. */
};

enum password_check { PASSWORD_UNCHECKED, PASSWORD_RIGHT, PASSWORD_WRONG };

struct connection {
	TAILQ_ENTRY(connection) link;
	struct MHD_Connection *http;
	int fd;
	struct client *client; /* NULL once it is dropped. */
	enum stage stage;
	uint64_t since_ns;
	bool knows_user; /* The kernel has been asked. */
	uint32_t uid;
	enum password_check password; /* Of the current request. */
	struct profile_wait profile_wait;
};

struct connections {
	const struct policy *policy;
	struct server_totals *totals;
	unsigned descriptor_room; /* How many connections the descriptor limit allows. */

	TAILQ_HEAD(, connection) list; /* In order of since_ns, and so of deadline. */
	unsigned count;
	unsigned suspended_count;
	unsigned waiting_count;
	LIST_HEAD(, client) clients;
};

/* Borrows the policy, which may change in place, and the totals. */
void connections_init(struct connections *all, const struct policy *policy,
		      struct server_totals *totals);

/* Adds a connection for an accepted socket, which it borrows. NULL if it is refused. */
struct connection *connections_add(struct connections *all, int fd, const struct sockaddr *peer);

/* Suspends or resumes it as needed. Starts a new deadline. */
void connections_advance(struct connections *all, struct connection *connection, enum stage stage);

/* Frees a connection whose socket is being closed. */
void connections_remove(struct connections *all, struct connection *connection);

/* Drops those that are past their deadline. Returns the next deadline, or UINT64_MAX. */
uint64_t connections_expire(struct connections *all);

/* Drops those from networks that are no longer allowed. */
void connections_follow_policy(struct connections *all);

void connections_drop_slowest_reader(struct connections *all);
void connections_drop_all(struct connections *all);

#include "daemon/server/connections.h"

#include "daemon/wire/policy.h"
#include "daemon/wire/protocol.h"

#include <vecmond/address.h>

#include <limits.h>
#include <netinet/tcp.h>
#include <sys/resource.h>

/* For the listeners before and after a reload, the shared buffers, and connections that are
 * closing. */
#define RESERVED_DESCRIPTORS (2 * FD_COUNT_MAX + 32)

/* Without it the kernel would take megabytes of a reply for each client that does not read. */
#define UNSENT_BYTES_MAX (64 << 10)

void connections_init(struct connections *all, const struct policy *policy,
		      struct server_totals *totals)
{
	struct rlimit files = { 0 };

	getrlimit(RLIMIT_NOFILE, &files);
	rlim_t limit = MIN(files.rlim_cur, INT_MAX);
	*all = (struct connections){
		.policy = policy,
		.totals = totals,
		.descriptor_room = MAX(limit - MIN(limit, RESERVED_DESCRIPTORS), limit / 8 + 1),
	};
	TAILQ_INIT(&all->list);
	LIST_INIT(&all->clients);
}

static void set_stage(struct connections *all, struct connection *connection, enum stage stage)
{
	if (connection->stage == STAGE_SUSPENDED || connection->stage == STAGE_WAITING)
		MHD_resume_connection(connection->http);
	if (stage == STAGE_SUSPENDED || stage == STAGE_WAITING)
		MHD_suspend_connection(connection->http);
	all->suspended_count += (stage == STAGE_SUSPENDED) - (connection->stage == STAGE_SUSPENDED);
	all->waiting_count += (stage == STAGE_WAITING) - (connection->stage == STAGE_WAITING);
	connection->stage = stage;
}

static void unlist(struct connections *all, struct connection *connection)
{
	struct client *client = MOVE(connection->client);

	set_stage(all, connection, STAGE_DROPPED);
	TAILQ_REMOVE(&all->list, connection, link);
	all->count--;
	if (--client->connection_count == 0) {
		LIST_REMOVE(client, link);
		free(client);
	}
}

/* libmicrohttpd sees the hang-up on its next run, and closes the socket. */
static void shut_down(struct connections *all, struct connection *connection)
{
	/* With no time to linger, closing discards what the client has not read. */
	setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = true },
		   sizeof(struct linger));
	shutdown(connection->fd, SHUT_RDWR);
	unlist(all, connection);
}

static void drop(struct connections *all, struct connection *connection, enum drop reason)
{
	/* It is no fault of a scraper to be idle until its next scrape. */
	if (reason != DROP_TIMEOUT || connection->stage != STAGE_KEPT_ALIVE)
		all->totals->drops[reason]++;
	shut_down(all, connection);
}

static bool is_allowed(const struct policy *policy, const struct in6_addr *address)
{
	for (size_t i = 0; i < policy->network_count; i++)
		if (network_contains(&policy->networks[i], address))
			return true;
	return policy->network_count == 0;
}

/* Counts one more connection for the client, which keeps it alive while room is made. */
static struct client *hold_client(struct connections *all, const struct in6_addr *address)
{
	struct client *client;

	LIST_FOREACH(client, &all->clients, link)
		if (IN6_ARE_ADDR_EQUAL(&client->address, address))
			break;
	if (!client) {
		client = calloc(1, sizeof(*client));
		if (!client)
			return NULL;
		client->address = *address;
		LIST_INSERT_HEAD(&all->clients, client, link);
	}
	client->connection_count++;
	return client;
}

static struct connection *oldest_of(struct connections *all, const struct client *client)
{
	struct connection *connection = TAILQ_FIRST(&all->list);

	while (connection->client != client)
		connection = TAILQ_NEXT(connection, link);
	return connection;
}

static struct connection *oldest_of_greediest(struct connections *all)
{
	struct connection *chosen = TAILQ_FIRST(&all->list), *connection;

	TAILQ_FOREACH(connection, &all->list, link)
		if (connection->client->connection_count > chosen->client->connection_count)
			chosen = connection;
	return chosen;
}

static void make_room(struct connections *all, const struct client *client)
{
	const struct policy_rules *rules = &all->policy->rules;

	while (client->connection_count > rules->max_connections_per_client)
		drop(all, oldest_of(all, client), DROP_CLIENT_LIMIT);
	while (all->count >= MIN(rules->max_connections, all->descriptor_room))
		drop(all, oldest_of_greediest(all), DROP_TOTAL_LIMIT);
}

struct connection *connections_add(struct connections *all, int fd, const struct sockaddr *peer)
{
	struct in6_addr address = address_as_ipv6(peer);

	if (!is_allowed(all->policy, &address)) {
		all->totals->drops[DROP_NETWORK]++;
		return NULL;
	}

	CLEANUP(freep) struct connection *connection = malloc(sizeof(*connection));
	struct client *client = connection ? hold_client(all, &address) : NULL;
	if (!client)
		return NULL;
	make_room(all, client);

	setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){ UNSENT_BYTES_MAX }, sizeof(int));
	*connection = (struct connection){ .fd = fd,
					   .client = client,
					   .since_ns = clock_ns(CLOCK_MONOTONIC) };
	TAILQ_INSERT_TAIL(&all->list, connection, link);
	all->count++;
	return MOVE(connection);
}

void connections_advance(struct connections *all, struct connection *connection, enum stage stage)
{
	if (connection->stage == STAGE_DROPPED)
		return;
	set_stage(all, connection, stage);
	connection->since_ns = clock_ns(CLOCK_MONOTONIC);
	TAILQ_REMOVE(&all->list, connection, link);
	TAILQ_INSERT_TAIL(&all->list, connection, link);
}

void connections_remove(struct connections *all, struct connection *connection)
{
	if (connection->stage != STAGE_DROPPED)
		unlist(all, connection);
	free(connection);
}

uint64_t connections_expire(struct connections *all)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	for (struct connection *oldest = TAILQ_FIRST(&all->list), *next; oldest; oldest = next) {
		uint64_t deadline_ns = oldest->since_ns + all->policy->rules.timeout_ns;

		next = TAILQ_NEXT(oldest, link);
		if (oldest->stage == STAGE_WAITING)
			continue;
		if (deadline_ns > now_ns)
			return deadline_ns;
		drop(all, oldest, DROP_TIMEOUT);
	}
	return UINT64_MAX;
}

void connections_follow_policy(struct connections *all)
{
	for (struct connection *each = TAILQ_FIRST(&all->list), *next; each; each = next) {
		next = TAILQ_NEXT(each, link);
		if (!is_allowed(all->policy, &each->client->address))
			drop(all, each, DROP_NETWORK);
	}
}

void connections_drop_slowest_reader(struct connections *all)
{
	struct connection *connection;

	TAILQ_FOREACH(connection, &all->list, link)
		if (connection->stage == STAGE_REPLYING)
			break;
	if (connection)
		drop(all, connection, DROP_MEMORY);
}

void connections_drop_all(struct connections *all)
{
	while (!TAILQ_EMPTY(&all->list))
		shut_down(all, TAILQ_FIRST(&all->list));
}

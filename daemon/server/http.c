#include "daemon/server/http.h"

#include "daemon/server/logins.h"
#include "daemon/server/peer_user.h"
#include "daemon/server/replies.h"
#include "daemon/server/routes.h"
#include "daemon/wire/policy.h"

#include <errno.h>
#include <gnutls/x509.h>
#include <limits.h>
#include <string.h>

#define REQUEST_BYTES_MAX (32 << 10) /* For the URL and the headers together. */
#define TLS_PRIORITIES "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"

/* MHD_USE_NO_THREAD_SAFETY. Without it, libmicrohttpd 1.0 puts a new connection off until the next
 * MHD_run(). Older releases ignore the bit, and one build must run with either: they share a
 * soname. */
#define USE_ONE_THREAD (1u << 19)

struct http {
	struct MHD_Daemon *daemon;
	const struct policy *policy;
	struct replies *replies;
	struct profile_feed *profiles;
	struct connections connections;
	struct connection *arriving; /* During MHD_add_connection(). */
	struct logins logins;
	int peer_users; /* For peer_user_find(). */
};

static struct connection *connection_of(struct MHD_Connection *http_connection)
{
	return MHD_get_connection_info(http_connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)
		->socket_context;
}

static gnutls_session_t session_of(const struct connection *connection)
{
	return MHD_get_connection_info(connection->http, MHD_CONNECTION_INFO_GNUTLS_SESSION)
		->tls_session;
}

static gnutls_typed_vdata_st client_purpose = {
	.type = GNUTLS_DT_KEY_PURPOSE_OID,
	.data = (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT,
};

/* libmicrohttpd only asks for a certificate, and checks nothing. */
static void require_certificate(const struct connection *connection)
{
	gnutls_certificate_server_set_request(session_of(connection), GNUTLS_CERT_REQUIRE);
	gnutls_session_set_verify_cert2(session_of(connection), &client_purpose, 1, 0);
}

static bool has_certificate(const struct connection *connection)
{
	gnutls_session_t session = session_of(connection);
	unsigned faults;

	return gnutls_session_get_verify_cert_status(session) == 0 ||
	       (gnutls_certificate_verify_peers(session, &client_purpose, 1, &faults) == 0 &&
		!faults);
}

static void on_connection(void *context, struct MHD_Connection *http_connection, void **slot,
			  enum MHD_ConnectionNotificationCode code)
{
	struct http *http = context;

	if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
		if (*slot)
			connections_remove(&http->connections, MOVE(*slot));
		return;
	}

	struct connection *connection = *slot = MOVE(http->arriving);
	connection->http = http_connection;
	if (http->policy->tls[TLS_CLIENT_CA] && http->policy->rules.login_required)
		require_certificate(connection);
}

static void on_request_done(void *context, struct MHD_Connection *http_connection, void **slot,
			    enum MHD_RequestTerminationCode code)
{
	struct http *http = context;
	struct connection *connection = connection_of(http_connection);

	(void)slot, (void)code;
	connection->password = PASSWORD_UNCHECKED;
	connection->profile_wait = (struct profile_wait){ 0 };
	connections_advance(&http->connections, connection, STAGE_KEPT_ALIVE);
}

static bool is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

static uint32_t local_user(const struct http *http, struct connection *connection)
{
	if (!TAKE(connection->knows_user, true) &&
	    (!is_loopback(&connection->client->address) ||
	     peer_user_find(http->peer_users, connection->fd, &connection->uid) < 0))
		connection->uid = UID_UNKNOWN;
	return connection->uid;
}

static enum MHD_Result answer(struct http *http, struct connection *connection, const char *path)
{
	const struct policy *policy = http->policy;
	bool logs_in = policy->user_count > 0 &&
		       (policy->rules.login_required ||
			MHD_lookup_connection_value(connection->http, MHD_HEADER_KIND,
						    MHD_HTTP_HEADER_AUTHORIZATION));
	bool lacks_certificate = policy->tls[TLS_CLIENT_CA] && !has_certificate(connection);
	enum password_check password = PASSWORD_RIGHT;

	/* The handshake refuses these, but the connection may be older than the setting. */
	if (lacks_certificate && policy->rules.login_required)
		return MHD_NO;

	if (logs_in)
		password = logins_look_up(&http->logins, policy, connection);
	if (password == PASSWORD_UNCHECKED) {
		connections_advance(&http->connections, connection, STAGE_SUSPENDED);
		return MHD_YES;
	}

	connections_advance(&http->connections, connection, STAGE_REPLYING);
	if (password == PASSWORD_WRONG)
		return route_ask_for_password(connection->http);

	const struct request request = {
		.http = connection->http,
		.path = path,
		.address = connection->client->address,
		.uid = local_user(http, connection),
		.authenticated = !lacks_certificate &&
				 (policy->user_count > 0 ? logs_in : !!policy->tls[TLS_CLIENT_CA]),
		.process_detail = policy->rules.process_detail,
		.profiles = http->profiles,
		.wait = &connection->profile_wait,
	};
	connection->profile_wait.waiting = false;
	enum MHD_Result result = route_request(http->replies, &request);
	if (connection->profile_wait.waiting)
		connections_advance(&http->connections, connection, STAGE_WAITING);
	return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *http_connection,
				  const char *path, const char *method, const char *version,
				  const char *body, size_t *body_size, void **slot)
{
	struct connection *connection = connection_of(http_connection);

	(void)version, (void)body;
	if (connection->stage == STAGE_DROPPED)
		return MHD_NO;
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return route_refuse_method(http_connection);

	/* A reply to the first call would end keep-alive. A body is read and ignored. */
	if (!*slot || *body_size > 0) {
		*slot = connection;
		*body_size = 0;
		return MHD_YES;
	}
	return answer(context, connection, path);
}

struct http *http_new(const struct policy *policy, struct replies *replies,
		      struct profile_feed *profiles, struct server_totals *totals)
{
	struct http *http = calloc(1, sizeof(*http));
	if (!http)
		return NULL;

	http->peer_users = peer_user_open();
	http->policy = policy;
	http->replies = replies;
	http->profiles = profiles;
	connections_init(&http->connections, policy, totals);
	return http;
}

static void stop(struct http *http)
{
	if (!http->daemon)
		return;
	/* It must not be stopped with a connection suspended. */
	connections_drop_all(&http->connections);
	MHD_stop_daemon(MOVE(http->daemon));
}

int http_start(struct http *http)
{
	const char *const *tls = http->policy->tls;
	struct MHD_OptionItem tls_options[] = {
		{ tls[TLS_KEY] ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0,
		  (void *)tls[TLS_KEY] },
		{ MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)tls[TLS_CERTIFICATE] },
		{ MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_PRIORITIES },
		{ tls[TLS_CLIENT_CA] ? MHD_OPTION_HTTPS_MEM_TRUST : MHD_OPTION_END, 0,
		  (void *)tls[TLS_CLIENT_CA] },
		{ MHD_OPTION_END, 0, NULL },
	};
	unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
			 USE_ONE_THREAD | (tls[TLS_KEY] ? MHD_USE_TLS : 0);

	stop(http);
	/* clang-format off */
	http->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, http,
		MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
		MHD_OPTION_NOTIFY_COMPLETED, on_request_done, http,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES_MAX,
		MHD_OPTION_ARRAY, tls_options,
		MHD_OPTION_END);
	/* clang-format on */
	if (!http->daemon)
		return -ENOMEM;
	return MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

void http_follow_policy(struct http *http)
{
	connections_follow_policy(&http->connections);
}

void http_adopt(struct http *http, int fd, const struct sockaddr *peer, socklen_t peer_size)
{
	http->arriving = connections_add(&http->connections, fd, peer);
	if (!http->arriving) {
		close(fd);
		return;
	}
	/* If this fails it closes the socket, perhaps before it has called on_connection(). */
	MHD_add_connection(http->daemon, fd, peer, peer_size);
	if (http->arriving)
		connections_remove(&http->connections, MOVE(http->arriving));
}

int http_run(struct http *http)
{
	MHD_UNSIGNED_LONG_LONG library_wait_ms;

	MHD_run(http->daemon);
	if (replies_over_budget(http->replies))
		connections_drop_slowest_reader(&http->connections);

	uint64_t deadline_ns = connections_expire(&http->connections);
	uint64_t check_ns = logins_check_next(&http->logins, &http->connections);
	uint64_t profile_ns = profile_feed_run(http->profiles, &http->connections);
	uint64_t due_ns = MIN(MIN(deadline_ns, check_ns), profile_ns);

	/* It has been given no timeout, so it names one only when it has work left. */
	if (MHD_get_timeout(http->daemon, &library_wait_ms))
		return 0;
	if (due_ns == UINT64_MAX)
		return -1;

	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	return due_ns <= now_ns ? 0 : (int)MIN((due_ns - now_ns) / NS_PER_MS + 1, INT_MAX);
}

void http_free(struct http *http)
{
	if (!http)
		return;
	stop(http);
	closep(&http->peer_users);
	free(http);
}

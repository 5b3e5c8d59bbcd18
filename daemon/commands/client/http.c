#include "daemon/commands/client/http.h"

#include "daemon/commands/client/url.h"
#include "daemon/formats/json/json.h"

#include <vecmond/deadline.h>
#include <vecmond/text.h>

#include <arpa/inet.h>
#include <errno.h>
#include <gnutls/gnutls.h>
#include <limits.h>
#include <microhttpd.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>

#define TIMEOUT_NS (10 * NS_PER_S)
#define REPLY_LIMIT_MIB 64

struct api_client {
	const struct api_server *server;
	struct url url;
	char shown_url[2 * URL_SIZE];
	char authorization[2 * URL_SIZE]; /* A whole header line, or empty. */
	struct addrinfo *addresses;
	gnutls_certificate_credentials_t trust;
	bool any_name;
	api_waiter *wait;
	void *context;
	uint64_t date_ns;
};

/* One request and its reply. HTTP/1.0 has neither chunks nor reuse: the reply ends at the close. */
struct exchange {
	const struct api_client *client;
	struct problem *problem;
	uint64_t deadline_ns;
	int socket;
	gnutls_session_t tls;
	char *reply;
	size_t size;
	size_t capacity;
	api_consumer *consumer; /* If there is none, the body stays in reply. */
	void *context;
};

static int wait_plainly(void *context, int fd, short events, uint64_t deadline_ns)
{
	struct pollfd watched = { .fd = fd, .events = events };

	(void)context;
	return poll(&watched, 1, (int)(time_until(deadline_ns) / NS_PER_MS)) == 0 ? -ETIMEDOUT : 0;
}

static int load_trust(struct api_client *client, const struct tls_files *files,
		      struct problem *problem)
{
	if (gnutls_certificate_allocate_credentials(&client->trust) < 0)
		return problem_set(problem, -ENOMEM, "out of memory");

	int r = files->ca ? gnutls_certificate_set_x509_trust_file(client->trust, files->ca,
								   GNUTLS_X509_FMT_PEM)
			  : gnutls_certificate_set_x509_system_trust(client->trust);
	if (r <= 0)
		return problem_set_remedy(problem, -EINVAL, "name a PEM file with --ca",
					  "no certificate authority could be read from %s",
					  files->ca ? files->ca : "the system's store");
	if (!files->certificate)
		return 0;

	r = gnutls_certificate_set_x509_key_file(client->trust, files->certificate,
						 files->key ? files->key : files->certificate,
						 GNUTLS_X509_FMT_PEM);
	if (r < 0)
		return problem_set(problem, -EINVAL, "cannot load %s and its key: %s",
				   files->certificate, gnutls_strerror(r));
	return 0;
}

static int encode_credentials(struct api_client *client, struct problem *problem)
{
	char *credentials = client->url.credentials;
	gnutls_datum_t plain = { (unsigned char *)credentials, strlen(credentials) }, encoded;

	if (plain.size == 0)
		return 0;
	if (gnutls_base64_encode2(&plain, &encoded) < 0)
		return problem_set(problem, -ENOMEM, "out of memory");
	snprintf(client->authorization, sizeof(client->authorization),
		 "Authorization: Basic %.*s\r\n", (int)encoded.size, encoded.data);
	gnutls_free(encoded.data);
	return 0;
}

int api_client_new(const char *url, const struct api_server *server, const struct tls_files *files,
		   struct problem *problem, struct api_client **ret)
{
	CLEANUP(api_client_freep) struct api_client *client = calloc(1, sizeof(*client));
	if (!client)
		return problem_set(problem, -ENOMEM, "out of memory");

	int r = url_parse(url, server->usual_port, problem, &client->url);
	if (r == 0)
		r = encode_credentials(client, problem);
	if (r == 0 && client->url.tls)
		r = load_trust(client, files, problem);
	if (r < 0)
		return r;
	if (!client->url.tls && (files->ca || files->certificate || files->key))
		return problem_set(problem, -EINVAL, "--ca, --cert and --key need an https:// URL");

	r = getaddrinfo(client->url.host, client->url.port,
			&(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &client->addresses);
	if (r != 0)
		return problem_set(problem, -EHOSTUNREACH, "cannot resolve %s: %s",
				   client->url.host, gai_strerror(r));

	client->server = server;
	client->any_name = files->ca_is_own;
	client->wait = wait_plainly;
	TEXT_FORMAT(client->shown_url, "http%s://%s%s", client->url.tls ? "s" : "",
		    client->url.authority, client->url.prefix);
	*ret = MOVE(client);
	return 0;
}

void api_client_set_waiter(struct api_client *client, api_waiter *waiter, void *context)
{
	client->wait = waiter;
	client->context = context;
}

const char *api_client_url(const struct api_client *client)
{
	return client->shown_url;
}

uint64_t api_client_date_ns(const struct api_client *client)
{
	return client->date_ns;
}

void api_client_free(struct api_client *client)
{
	if (!client)
		return;
	if (client->addresses)
		freeaddrinfo(client->addresses);
	if (client->trust)
		gnutls_certificate_free_credentials(client->trust);
	free(client);
}

static void exchange_done(struct exchange *exchange)
{
	gnutls_deinit(exchange->tls);
	closep(&exchange->socket);
	free(exchange->reply);
}

static int await(const struct exchange *exchange, short events)
{
	const struct api_client *client = exchange->client;

	return client->wait(client->context, exchange->socket, events, exchange->deadline_ns);
}

static int connect_to(struct exchange *exchange, const struct addrinfo *address)
{
	socklen_t size = sizeof(int);
	int error = 0;

	closep(&exchange->socket);
	exchange->socket =
		socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (exchange->socket < 0 ||
	    (connect(exchange->socket, address->ai_addr, address->ai_addrlen) < 0 &&
	     errno != EINPROGRESS))
		return -errno;

	int r = await(exchange, POLLOUT);
	if (r < 0)
		return r;
	getsockopt(exchange->socket, SOL_SOCKET, SO_ERROR, &error, &size);
	return -error;
}

static int connect_to_any(struct exchange *exchange)
{
	int r = -EHOSTUNREACH;

	for (const struct addrinfo *address = exchange->client->addresses;
	     address && r < 0 && r != -ECANCELED; address = address->ai_next)
		r = connect_to(exchange, address);
	return r;
}

static int explain_tls(const struct exchange *exchange, int error)
{
	gnutls_datum_t why = { 0 };

	if (error != GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR)
		return problem_set(exchange->problem, -EPROTO, "TLS failed: %s",
				   gnutls_strerror(error));

	gnutls_certificate_verification_status_print(
		gnutls_session_get_verify_cert_status(exchange->tls), GNUTLS_CRT_X509, &why, 0);
	problem_set_remedy(exchange->problem, 0,
			   "use the name in the certificate, and give its authority with --ca",
			   "TLS failed: %s", why.data ? (char *)why.data : gnutls_strerror(error));
	gnutls_free(why.data);
	return -EPROTO;
}

/* After a GnuTLS call has failed. Returns 0 if it should be repeated. */
static int tls_retry(const struct exchange *exchange, int error)
{
	if (gnutls_error_is_fatal(error))
		return explain_tls(exchange, error);
	return await(exchange, gnutls_record_get_direction(exchange->tls) ? POLLOUT : POLLIN);
}

/* RFC 6066 allows only a name in the handshake, and GnuTLS refuses an IPv6 address there. */
static bool is_address(const char *host)
{
	return strchr(host, ':') || inet_aton(host, &(struct in_addr){ 0 });
}

static int shake_hands(struct exchange *exchange)
{
	const struct api_client *client = exchange->client;
	const char *host = client->url.host;
	int r;

	if (gnutls_init(&exchange->tls, GNUTLS_CLIENT | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) < 0 ||
	    gnutls_set_default_priority(exchange->tls) < 0 ||
	    gnutls_credentials_set(exchange->tls, GNUTLS_CRD_CERTIFICATE, client->trust) < 0 ||
	    (!is_address(host) &&
	     gnutls_server_name_set(exchange->tls, GNUTLS_NAME_DNS, host, strlen(host)) < 0))
		return -ENOMEM;
	gnutls_session_set_verify_cert(exchange->tls, client->any_name ? NULL : host, 0);
	gnutls_transport_set_int(exchange->tls, exchange->socket);

	while ((r = gnutls_handshake(exchange->tls)) < 0)
		if ((r = tls_retry(exchange, r)) < 0)
			break;
	return r;
}

/* A request is far smaller than a new socket's buffer, so it goes in one piece. */
static int send_request(const struct exchange *exchange, const char *route)
{
	const struct api_client *client = exchange->client;
	CLEANUP(freep) char *request = NULL;

	int size =
		asprintf(&request, "GET %s/api/v1/%s HTTP/1.0\r\nHost: %s\r\n%s\r\n",
			 client->url.prefix, route, client->url.authority, client->authorization);
	if (size < 0) {
		request = NULL;
		return -ENOMEM;
	}
	if (!exchange->tls)
		return send(exchange->socket, request, (size_t)size, MSG_NOSIGNAL) < 0 ? -errno : 0;

	ssize_t sent = gnutls_record_send(exchange->tls, request, (size_t)size);
	return sent < 0 ? explain_tls(exchange, (int)sent) : 0;
}

/* Returns the number of bytes, which is 0 at the end. */
static ssize_t receive(const struct exchange *exchange, char *buffer, size_t size)
{
	for (;;) {
		ssize_t n = exchange->tls ? gnutls_record_recv(exchange->tls, buffer, size)
					  : recv(exchange->socket, buffer, size, 0);
		/* A reply that was really cut short does not parse. */
		if (n >= 0 || n == GNUTLS_E_PREMATURE_TERMINATION)
			return MAX(n, 0);

		if (exchange->tls)
			n = tls_retry(exchange, (int)n);
		else
			n = errno == EAGAIN ? await(exchange, POLLIN) : -errno;
		if (n < 0)
			return n;
	}
}

static int grow_reply(struct exchange *exchange)
{
	size_t capacity = MAX(2 * exchange->capacity, 16384);

	if (capacity > (size_t)REPLY_LIMIT_MIB << 20)
		return problem_set(exchange->problem, -EFBIG, "the reply is larger than %d MiB",
				   REPLY_LIMIT_MIB);
	char *grown = realloc(exchange->reply, capacity + 1);
	if (!grown)
		return -ENOMEM;
	exchange->reply = grown;
	exchange->capacity = capacity;
	return 0;
}

/* Returns NULL until the headers are complete. */
static char *find_body(char *reply)
{
	char *blank_line = reply ? strstr(reply, "\r\n\r\n") : NULL;

	return blank_line ? blank_line + strlen("\r\n\r\n") : NULL;
}

/* 0 if the reply is not HTTP. */
static long parse_status(const char *reply)
{
	const char *version = text_after(reply, "HTTP/1.");

	return version && *version ? strtol(version + 1, NULL, 10) : 0;
}

/* Hands what has come of a good reply's body to the consumer, and keeps only the headers. */
static int pass_body_on(struct exchange *exchange)
{
	char *body = find_body(exchange->reply);

	if (!body || parse_status(exchange->reply) != MHD_HTTP_OK)
		return 0;

	size_t header_size = (size_t)(body - exchange->reply);
	int r = exchange->consumer(exchange->context, body, exchange->size - header_size);

	exchange->size = header_size;
	*body = '\0';
	return r;
}

static int receive_reply(struct exchange *exchange)
{
	while (time_until(exchange->deadline_ns) > 0) {
		int r = exchange->size == exchange->capacity ? grow_reply(exchange) : 0;
		if (r < 0)
			return r;

		ssize_t n = receive(exchange, exchange->reply + exchange->size,
				    exchange->capacity - exchange->size);
		if (n < 0)
			return (int)n;
		exchange->size += (size_t)n;
		exchange->reply[exchange->size] = '\0';
		if (n == 0)
			return 0;
		r = exchange->consumer ? pass_body_on(exchange) : 0;
		if (r < 0)
			return r;
	}
	return -ETIMEDOUT;
}

static uint64_t parse_date(const char *reply)
{
	const char *header = reply ? strcasestr(reply, "\r\nDate:") : NULL;
	struct tm fields = { 0 };

	if (!header || !strptime(header + strlen("\r\nDate:"), " %a, %d %b %Y %T GMT", &fields))
		return 0;

	time_t seconds = timegm(&fields);
	return seconds > 0 ? (uint64_t)seconds * NS_PER_S : 0;
}

/* The daemon says what is wrong in a line of text, and Prometheus in the JSON member "error". */
static int explain_status(const struct exchange *exchange, long status, const char *body)
{
	CLEANUP(cJSON_Deletep) cJSON *json = cJSON_Parse(body);
	const char *words = cJSON_GetStringValue(cJSON_GetObjectItem(json, "error"));
	struct problem *problem = exchange->problem;

	if (!words)
		words = body + strspn(body, "\r\n");
	int length = (int)strcspn(words, "\r\n");

	if (status == MHD_HTTP_UNAUTHORIZED)
		return problem_set_remedy(
			problem, -EPERM, "put a valid USER:PASSWORD@ before the host",
			"HTTP 401: %s wants a password", exchange->client->server->name);
	if (status == MHD_HTTP_FORBIDDEN)
		return problem_set(problem, -EACCES, "%.*s", length ? length : INT_MAX,
				   length ? words : "forbidden");
	return problem_set(problem, -EPROTO, "HTTP %ld: %.*s", status, length, words);
}

static int check_reply(const struct exchange *exchange)
{
	const char *body = find_body(exchange->reply);
	long status = body ? parse_status(exchange->reply) : 0;

	if (status == 0)
		return problem_set_remedy(exchange->problem, -EPROTO,
					  "check the port, and http or https",
					  "the reply is not HTTP");
	return status == MHD_HTTP_OK ? 0 : explain_status(exchange, status, body);
}

/* Returns 0 if the whole reply has come, and its status is 200. */
static int run_exchange(struct exchange *exchange, const char *route)
{
	const struct api_client *client = exchange->client;
	struct problem *problem = exchange->problem;

	*problem = (struct problem){ 0 };
	int r = connect_to_any(exchange);
	if (r == 0 && client->url.tls)
		r = shake_hands(exchange);
	if (r == 0)
		r = send_request(exchange, route);
	if (r == 0)
		r = receive_reply(exchange);
	if (r == 0)
		return check_reply(exchange);

	if (r == -ECONNREFUSED)
		return problem_set_remedy(problem, r, client->server->remedy_if_down, "%s",
					  strerror(-r));
	return problem->reason[0] ? r : problem_set(problem, r, "%s", strerror(-r));
}

int api_client_get(struct api_client *client, const char *route, struct problem *problem,
		   cJSON **ret)
{
	CLEANUP(exchange_done)
	struct exchange exchange = { .client = client,
				     .problem = problem,
				     .deadline_ns = clock_ns(CLOCK_MONOTONIC) + TIMEOUT_NS,
				     .socket = -1 };

	int r = run_exchange(&exchange, route);
	if (r < 0)
		return r;
	client->date_ns = parse_date(exchange.reply);

	cJSON *root = cJSON_Parse(find_body(exchange.reply));
	if (!root)
		return problem_set(problem, -EBADMSG, "the reply is not JSON");
	*ret = root;
	return 0;
}

int api_client_stream(struct api_client *client, const char *route, uint64_t deadline_ns,
		      api_consumer *consumer, void *context, struct problem *problem)
{
	CLEANUP(exchange_done)
	struct exchange exchange = { .client = client,
				     .problem = problem,
				     .deadline_ns = deadline_ns,
				     .socket = -1,
				     .consumer = consumer,
				     .context = context };

	return run_exchange(&exchange, route);
}

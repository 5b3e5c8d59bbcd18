/* Just enough of an HTTP client to read the JSON routes of a daemon or a Prometheus, with TLS and
 * basic authentication. A full client library would be mapped into the daemon too, which is the
 * same program. */
#pragma once

#include <vecmond/problem.h>

#include <cjson/cJSON.h>

struct api_client;

/* What kind of server is asked. */
struct api_server {
	const char *name; /* For messages. */
	unsigned usual_port;
	const char *remedy_if_down;
};

/* Waits until fd has one of the poll(2) events. Returns 0, -ETIMEDOUT after the CLOCK_MONOTONIC
 * deadline, or -ECANCELED. A screen reads its keys in here, so a slow daemon never freezes it. */
typedef int api_waiter(void *context, int fd, short events, uint64_t deadline_ns);

/* PEM files; each may be NULL. Without ca the system's authorities are trusted. */
struct tls_files {
	const char *ca;
	const char *certificate;
	const char *key;
	bool ca_is_own; /* It is the daemon's own certificate, so its name does not matter. */
};

/* Takes [http[s]://][USER:PASSWORD@]HOST[:PORT][/PREFIX], and resolves the host. -EINVAL is a bad
 * URL or file. */
int api_client_new(const char *url, const struct api_server *server, const struct tls_files *files,
		   struct problem *problem, struct api_client **ret);

void api_client_set_waiter(struct api_client *client, api_waiter *waiter, void *context);

/* The URL without its credentials. */
const char *api_client_url(const struct api_client *client);

/* Reads /api/v1/ROUTE. -EACCES is a 403, and problem then holds the daemon's words. */
int api_client_get(struct api_client *client, const char *route, struct problem *problem,
		   cJSON **ret);

/* Takes the next bytes of a reply's body. A negative errno ends the request. */
typedef int api_consumer(void *context, const char *bytes, size_t size);

/* Reads /api/v1/ROUTE without holding the reply: consumer gets the body as it arrives, if the
 * status is 200. Returns -ETIMEDOUT after the CLOCK_MONOTONIC deadline. */
int api_client_stream(struct api_client *client, const char *route, uint64_t deadline_ns,
		      api_consumer *consumer, void *context, struct problem *problem);

/* When the last reply was sent, by the server's clock. 0 if it did not say. */
uint64_t api_client_date_ns(const struct api_client *client);

void api_client_free(struct api_client *client); /* Accepts NULL. */
DEFINE_CLEANUP(struct api_client *, api_client_free)

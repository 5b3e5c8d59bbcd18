/* HTTP and TLS through libmicrohttpd, driven by the server's own loop. It has no listening socket,
 * so addresses can change without disturbing a connection. */
#pragma once

#include <vecmond/base.h>

#include <sys/socket.h>

struct http;
struct policy;
struct profile_feed;
struct replies;
struct server_totals;

/* Borrows all three. Serves nothing until it is started. NULL without memory. */
struct http *http_new(const struct policy *policy, struct replies *replies,
		      struct profile_feed *profiles, struct server_totals *totals);

/* Starts with the policy's TLS files, and closes any earlier connection. Returns a descriptor that
 * turns readable when http_run() has work, or a negative errno. */
int http_start(struct http *http);

/* Call after any other change to the policy. */
void http_follow_policy(struct http *http);

/* Takes over an accepted socket. */
void http_adopt(struct http *http, int fd, const struct sockaddr *peer, socklen_t peer_size);

/* Does what can be done now. Returns how many milliseconds the next call may wait, or -1. */
int http_run(struct http *http);

void http_free(struct http *http); /* Accepts NULL. */

/* The URL that `vecmond top` is given, in parts. */
#pragma once

#include <vecmond/problem.h>

#define TOP_URL_SIZE 1024

struct top_url {
	bool tls;
	char credentials[TOP_URL_SIZE]; /* USER:PASSWORD with %XX decoded, or empty. */
	char authority[TOP_URL_SIZE];	/* HOST[:PORT], as typed. */
	char host[TOP_URL_SIZE];	/* Without the brackets of an IPv6 address. */
	char port[8];
	char prefix[TOP_URL_SIZE]; /* Where a proxy puts the daemon, with no final slash. */
};

/* Takes [http[s]://][USER:PASSWORD@]HOST[:PORT][/PREFIX]. The port is the scheme's, or vecmond's
 * if there is no scheme either. Returns -EINVAL; problem never repeats the password. */
int top_url_parse(const char *text, struct problem *problem, struct top_url *ret);

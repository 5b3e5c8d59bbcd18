/* The URL of a daemon or of a Prometheus, in parts. */
#pragma once

#include <vecmond/problem.h>

#define URL_SIZE 1024

struct url {
	bool tls;
	char credentials[URL_SIZE]; /* USER:PASSWORD with %XX decoded, or empty. */
	char authority[URL_SIZE];   /* HOST[:PORT], as typed. */
	char host[URL_SIZE];	    /* Without the brackets of an IPv6 address. */
	char port[8];
	char prefix[URL_SIZE]; /* Where a proxy puts the server, with no final slash. */
};

/* Takes [http[s]://][USER:PASSWORD@]HOST[:PORT][/PREFIX]. The port is the scheme's, or usual_port
 * if there is no scheme either. Returns -EINVAL; problem never repeats the password. */
int url_parse(const char *text, unsigned usual_port, struct problem *problem, struct url *ret);

/* Returns text with all but letters and digits as %XX, for a query. NULL without memory. */
char *url_encode(const char *text);

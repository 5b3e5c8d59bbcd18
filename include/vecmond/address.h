/* Listen addresses and networks, as the settings spell them. */
#pragma once

#include <vecmond/base.h>

#include <netinet/in.h>
#include <sys/socket.h>

struct address {
	struct sockaddr_storage socket;
	socklen_t size;
	bool any; /* ":PORT": every address, IPv4 and IPv6. Stored as the IPv6 wildcard. */
};

/* Takes ":9465", "127.0.0.1:9465", "localhost:9465" or "[::1]:9465". Port 0 asks for a free one.
 * Returns -EINVAL. */
int address_parse(const char *text, struct address *ret);

/* IPv4 networks are held as IPv4-mapped IPv6 ones. */
struct network {
	struct in6_addr prefix;
	unsigned bits;
};

/* Takes "10.0.0.0/8", "fd00::/8" or one address. Returns -EINVAL. */
int network_parse(const char *text, struct network *ret);

/* Takes an IPv4 or IPv6 socket's address. */
struct in6_addr address_as_ipv6(const struct sockaddr *peer);

bool network_contains(const struct network *network, const struct in6_addr *address);

#include <vecmond/address.h>

#include <arpa/inet.h>
#include <errno.h>
#include <string.h>

#define IPV4_BITS 32
#define IPV6_BITS 128

/* Returns the number that is the whole of text, or -EINVAL. */
static int parse_decimal(const char *text, unsigned long max)
{
	if (!*text || text[strspn(text, "0123456789")])
		return -EINVAL;
	unsigned long number = strtoul(text, NULL, 10);
	return number <= max ? (int)number : -EINVAL;
}

/* inet_pton() for the first length bytes of text. */
static bool parse_ip(int family, const char *text, size_t length, void *ret)
{
	char copy[INET6_ADDRSTRLEN];

	if (length >= sizeof(copy))
		return false;
	snprintf(copy, sizeof(copy), "%.*s", (int)length, text);
	return inet_pton(family, copy, ret) == 1;
}

int address_parse(const char *text, struct address *ret)
{
	const char *colon = strrchr(text, ':');
	int port = colon ? parse_decimal(colon + 1, UINT16_MAX) : -EINVAL;
	if (port < 0)
		return port;

	size_t length = (size_t)(colon - text);
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct address address = { .any = length == 0 };

	if (strncasecmp(text, "localhost:", length + 1) == 0) {
		text = "127.0.0.1";
		length = strlen(text);
	}
	if (address.any || (text[0] == '[' && text[length - 1] == ']' &&
			    parse_ip(AF_INET6, text + 1, length - 2, &v6.sin6_addr))) {
		address.size = sizeof(v6);
		memcpy(&address.socket, &v6, sizeof(v6));
	} else if (parse_ip(AF_INET, text, length, &v4.sin_addr)) {
		address.size = sizeof(v4);
		memcpy(&address.socket, &v4, sizeof(v4));
	} else {
		return -EINVAL;
	}
	*ret = address;
	return 0;
}

static struct in6_addr map_ipv4(struct in_addr v4)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), v4.s_addr } };
}

int network_parse(const char *text, struct network *ret)
{
	size_t length = strcspn(text, "/");
	struct in6_addr prefix;
	struct in_addr v4;
	int width = IPV6_BITS;

	if (parse_ip(AF_INET, text, length, &v4)) {
		prefix = map_ipv4(v4);
		width = IPV4_BITS;
	} else if (!parse_ip(AF_INET6, text, length, &prefix)) {
		return -EINVAL;
	}

	int bits = text[length] ? parse_decimal(text + length + 1, width) : width;
	if (bits < 0)
		return bits;
	*ret = (struct network){ .prefix = prefix, .bits = IPV6_BITS - width + bits };
	return 0;
}

struct in6_addr address_as_ipv6(const struct sockaddr *peer)
{
	return peer->sa_family == AF_INET6 ? ((const struct sockaddr_in6 *)peer)->sin6_addr
					   : map_ipv4(((const struct sockaddr_in *)peer)->sin_addr);
}

bool network_contains(const struct network *network, const struct in6_addr *address)
{
	for (unsigned bit = 0; bit < network->bits; bit++)
		if ((address->s6_addr[bit / 8] ^ network->prefix.s6_addr[bit / 8]) &
		    0x80 >> bit % 8)
			return false;
	return true;
}

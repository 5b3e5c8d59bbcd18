#include "tests/unit/unit.h"

#include <vecmond/address.h>

#include <errno.h>
#include <netdb.h>

static void assert_address(const char *text, const char *expected_host, const char *expected_port)
{
	char host[NI_MAXHOST], port[NI_MAXSERV];
	struct address address;

	ck_assert_int_eq(address_parse(text, &address), 0);
	ck_assert_int_eq(getnameinfo((struct sockaddr *)&address.socket, address.size, host,
				     sizeof(host), port, sizeof(port),
				     NI_NUMERICHOST | NI_NUMERICSERV),
			 0);
	ck_assert_str_eq(host, expected_host);
	ck_assert_str_eq(port, expected_port);
	ck_assert(address.any == (text[0] == ':'));
}

START_TEST(each_spelling_gives_its_address)
{
	assert_address(":9465", "::", "9465");
	assert_address("[::]:9465", "::", "9465");
	assert_address("127.0.0.2:0", "127.0.0.2", "0");
	assert_address("LocalHost:65535", "127.0.0.1", "65535");
	assert_address("[::1]:80", "::1", "80");
}
END_TEST

START_TEST(malformed_addresses_are_refused)
{
	const char *const wrong[] = { "",	  "9465",  ":",	      ":65536", ":-1",
				      "::1:80",	  "[::1]", "[]:1",    "[:80",	"local:1",
				      "1.2.3:80", ":80x",  "host:80", ":+80" };
	struct address address;

	for (size_t i = 0; i < ARRAY_LEN(wrong); i++)
		ck_assert_msg(address_parse(wrong[i], &address) == -EINVAL, "took %s", wrong[i]);
}
END_TEST

static bool contains(const char *network_text, const char *peer_text)
{
	struct network network;
	struct address peer;

	ck_assert_int_eq(network_parse(network_text, &network), 0);
	ck_assert_int_eq(address_parse(peer_text, &peer), 0);
	struct in6_addr address = address_as_ipv6((struct sockaddr *)&peer.socket);
	return network_contains(&network, &address);
}

START_TEST(network_ends_at_its_last_bit)
{
	ck_assert(contains("172.16.0.0/12", "172.31.255.255:1"));
	ck_assert(!contains("172.16.0.0/12", "172.32.0.0:1"));
	ck_assert(contains("10.1.2.3", "10.1.2.3:1"));
	ck_assert(!contains("10.1.2.3", "10.1.2.2:1"));
	ck_assert(contains("fc00::/7", "[fdff::1]:1"));
	ck_assert(!contains("fc00::/7", "[fe00::1]:1"));
}
END_TEST

START_TEST(ipv4_network_holds_mapped_peers_and_no_other_ipv6)
{
	ck_assert(contains("10.0.0.0/8", "[::ffff:10.9.8.7]:1"));
	ck_assert(!contains("0.0.0.0/0", "[::1]:1"));
}
END_TEST

START_TEST(malformed_networks_are_refused)
{
	const char *const wrong[] = { "", "/8", "10.0.0.0/", "10.0.0.0/33", "::/129", "10/8" };
	struct network network;

	for (size_t i = 0; i < ARRAY_LEN(wrong); i++)
		ck_assert_msg(network_parse(wrong[i], &network) == -EINVAL, "took %s", wrong[i]);
}
END_TEST

UNIT_SUITE("address", each_spelling_gives_its_address, malformed_addresses_are_refused,
	   network_ends_at_its_last_bit, ipv4_network_holds_mapped_peers_and_no_other_ipv6,
	   malformed_networks_are_refused)

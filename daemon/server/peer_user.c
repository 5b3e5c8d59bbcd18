#include "daemon/server/peer_user.h"

#include <vecmond/address.h>

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <string.h>

int peer_user_open(void)
{
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG);

	return fd < 0 ? -errno : fd;
}

/* Returns the address family, which is AF_INET also for an IPv4 client of an IPv6 socket. */
static uint8_t describe_end(const struct sockaddr_storage *end, __be32 address[4], __be16 *port)
{
	struct in6_addr full = address_as_ipv6((const struct sockaddr *)end);
	size_t skipped = IN6_IS_ADDR_V4MAPPED(&full) ? 12 : 0;

	memcpy(address, full.s6_addr + skipped, sizeof(full) - skipped);
	*port = ((const struct sockaddr_in *)end)->sin_port; /* The same place in both families. */
	return skipped ? AF_INET : AF_INET6;
}

int peer_user_find(int kernel, int connection, uint32_t *ret_uid)
{
	struct sockaddr_storage ours = { 0 }, theirs = { 0 };
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} question = {
		{ sizeof(question), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
		{ .sdiag_protocol = IPPROTO_TCP,
		  .id.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} answer;
	struct inet_diag_sockid *id = &question.body.id;

	if (getsockname(connection, (struct sockaddr *)&ours, &(socklen_t){ sizeof(ours) }) < 0 ||
	    getpeername(connection, (struct sockaddr *)&theirs, &(socklen_t){ sizeof(theirs) }) < 0)
		return -errno;
	describe_end(&ours, id->idiag_dst, &id->idiag_dport);
	question.body.sdiag_family = describe_end(&theirs, id->idiag_src, &id->idiag_sport);

	/* The kernel has answered by the time that send() returns. */
	if (send(kernel, &question, sizeof(question), 0) < 0)
		return -errno;
	ssize_t size = recv(kernel, &answer, sizeof(answer), 0);

	/* A socket that has been closed has no inode, and reads as root's. Where there is none at
	 * all, the kernel offers one that listens on that port. */
	if (size != sizeof(answer) || answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
	    answer.body.idiag_inode == 0 || answer.body.id.idiag_dport != id->idiag_dport)
		return -ENOENT;
	*ret_uid = answer.body.idiag_uid;
	return 0;
}

#include "daemon/service/listeners.h"

#include <vecmond/text.h>

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <string.h>
#include <systemd/sd-daemon.h>

static int set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) < 0 ? -errno : 0;
}

/* Both families keep the port in the same place. */
static in_port_t port_of(const struct address *address)
{
	return ((const struct sockaddr_in *)&address->socket)->sin_port;
}

static struct address bound_address(int fd)
{
	struct address address = { .size = sizeof(address.socket) };

	getsockname(fd, (struct sockaddr *)&address.socket, &address.size);
	return address;
}

static int listen_on(const struct address *address, bool share_port)
{
	int family = address->socket.ss_family;

	CLEANUP(closep) int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;

	set_option(fd, SOL_SOCKET, SO_REUSEADDR, true);
	set_option(fd, SOL_SOCKET, SO_REUSEPORT, share_port);
	if (family == AF_INET6)
		set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, !address->any);
	if (bind(fd, (const struct sockaddr *)&address->socket, address->size) < 0 ||
	    listen(fd, SOMAXCONN) < 0)
		return -errno;
	set_option(fd, SOL_SOCKET, SO_REUSEPORT, false);
	return MOVE_FD(fd);
}

static int listen_on_either_family(const struct address *address, bool share_port)
{
	int fd = listen_on(address, share_port);
	if (fd != -EAFNOSUPPORT || !address->any)
		return fd;

	struct address ipv4 = { .size = sizeof(struct sockaddr_in) };
	*(struct sockaddr_in *)&ipv4.socket =
		(struct sockaddr_in){ .sin_family = AF_INET, .sin_port = port_of(address) };
	return listen_on(&ipv4, share_port);
}

/* A move from 127.0.0.1:9465 to :9465 collides with the old socket, which must stay open until the
 * whole change has worked. So the two share the port for the moment of the bind. Returns whether
 * any of the sockets that are leaving has this port. */
static bool share_port(const struct listeners *leaving, in_port_t port, bool share)
{
	bool found = false;

	for (size_t i = 0; i < leaving->count; i++) {
		struct address bound = bound_address(leaving->items[i].fd);

		if (port_of(&bound) == port) {
			set_option(leaving->items[i].fd, SOL_SOCKET, SO_REUSEPORT, share);
			found = true;
		}
	}
	return found;
}

static int open_new(struct listener *listener, const struct listeners *leaving)
{
	in_port_t port = port_of(&listener->address);

	listener->fd = listen_on_either_family(&listener->address, share_port(leaving, port, true));
	share_port(leaving, port, false);
	return MIN(listener->fd, 0);
}

/* Shares the old socket for this address, if there is one, and takes it off the leaving list. */
static int keep_old(struct listener *listener, struct listeners *leaving)
{
	const struct address *wanted = &listener->address;

	for (size_t i = 0; i < leaving->count; i++) {
		struct listener old = leaving->items[i];

		if (old.address.any != wanted->any || old.address.size != wanted->size ||
		    memcmp(&old.address.socket, &wanted->socket, wanted->size) != 0)
			continue;
		leaving->count--;
		memmove(&leaving->items[i], &leaving->items[i + 1],
			(leaving->count - i) * sizeof(old));
		listener->fd = fcntl(old.fd, F_DUPFD_CLOEXEC, 0);
		return listener->fd < 0 ? -errno : 0;
	}
	return 0;
}

static int explain(struct problem *problem, int error, const char *address)
{
	const char *remedy = "Give another address in http.listen or with --listen.";

	if (error == -EADDRINUSE)
		remedy =
			"Stop the program that has the port, or give another one in http.listen or "
			"with --listen.";
	else if (error == -EACCES)
		remedy =
			"vecmond keeps no privilege for ports below 1024: use vecmond.socket, or a "
			"higher port in http.listen.";
	return problem_set_remedy(problem, error, remedy, "cannot listen on %s (http.listen): %s",
				  address, strerror(-error));
}

int listeners_open(const struct listeners *old, const struct string_list *addresses,
		   struct problem *problem, struct listeners *ret)
{
	CLEANUP(listeners_close) struct listeners made = { .inherited = old->inherited };
	struct listeners leaving = *old;
	size_t count = old->inherited ? old->count : addresses->count;

	if (count == 0 || count > LISTENERS_MAX)
		return problem_set(problem, -EINVAL, "http.listen takes 1 to %d addresses",
				   LISTENERS_MAX);
	for (size_t i = 0; i < count; i++) {
		const char *text = old->inherited ? "systemd's socket" : addresses->items[i];
		struct listener *listener = &made.items[made.count++];

		*listener = (struct listener){ .fd = -1 };
		int r = old->inherited ? 0 : address_parse(text, &listener->address);
		if (r == 0)
			r = keep_old(listener, &leaving);
		if (r < 0)
			return explain(problem, r, text);
	}
	for (size_t i = 0; i < count; i++) {
		int r = made.items[i].fd < 0 ? open_new(&made.items[i], &leaving) : 0;
		if (r < 0)
			return explain(problem, r, addresses->items[i]);
	}
	*ret = TAKE(made, (struct listeners){ 0 });
	return 0;
}

int listeners_inherit(struct problem *problem, struct listeners *ret)
{
	int count = sd_listen_fds(true);

	if (count < 0)
		return problem_set(problem, count, "cannot take over systemd's sockets: %s",
				   strerror(-count));
	if (count > LISTENERS_MAX)
		return problem_set(problem, -EINVAL, "systemd passed more than %d sockets",
				   LISTENERS_MAX);

	struct listeners made = { .count = (size_t)count, .inherited = count > 0 };
	for (int i = 0; i < count; i++) {
		int fd = made.items[i].fd = SD_LISTEN_FDS_START + i;

		if (sd_is_socket_inet(fd, AF_UNSPEC, SOCK_STREAM, true, 0) <= 0 ||
		    fcntl(fd, F_SETFL, O_NONBLOCK) < 0)
			return problem_set_remedy(
				problem, -EINVAL, "Use ListenStream= with a port, and Accept=no.",
				"a socket that systemd passed is not a listening TCP socket");
	}
	*ret = made;
	return 0;
}

void listeners_describe(const struct listeners *listeners, char *text, size_t size)
{
	text[0] = '\0';
	for (size_t i = 0; i < listeners->count; i++) {
		struct address bound = bound_address(listeners->items[i].fd);
		bool ipv6 = bound.socket.ss_family == AF_INET6;
		char host[INET6_ADDRSTRLEN] = "";

		getnameinfo((struct sockaddr *)&bound.socket, bound.size, host, sizeof(host), NULL,
			    0, NI_NUMERICHOST);
		text_format(text, size, "%s%s%s%s%s:%u", text, i > 0 ? ", " : "", ipv6 ? "[" : "",
			    host, ipv6 ? "]" : "", ntohs(port_of(&bound)));
	}
}

void listeners_close(struct listeners *listeners)
{
	while (listeners->count > 0)
		closep(&listeners->items[--listeners->count].fd);
}

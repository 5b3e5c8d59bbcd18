/* The listening sockets. The collector holds them, so that connections wait in the backlog while a
 * server is being replaced. */
#pragma once

#include "daemon/wire/protocol.h"

#include <vecmond/address.h>
#include <vecmond/settings.h>

#define ADDRESS_TEXT_SIZE (INET6_ADDRSTRLEN + sizeof("[]:65535, "))

struct listener {
	int fd;
	struct address address; /* As it was asked for, where port 0 stays 0. */
};

struct listeners {
	struct listener items[LISTENERS_MAX];
	size_t count;
	bool inherited; /* From systemd. They stand in for the setting. */
};

/* Takes over the sockets that systemd has passed. With none, the set is empty. */
int listeners_inherit(struct problem *problem, struct listeners *ret);

/* Makes a set for the addresses, with a descriptor of its own for each old socket that stays.
 * The old set keeps working, whatever the result. */
int listeners_open(const struct listeners *old, const struct string_list *addresses,
		   struct problem *problem, struct listeners *ret);

/* Lists the addresses with their real ports. */
void listeners_describe(const struct listeners *listeners, char *text, size_t size);

void listeners_close(struct listeners *listeners);

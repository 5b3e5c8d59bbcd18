/* Which user is at the other end of a TCP connection within this host, as the kernel tells it. */
#pragma once

#include <vecmond/base.h>

/* Returns the socket to ask through. Call it before the system-call filter is loaded. */
int peer_user_open(void);

/* Returns -ENOENT if the peer is in another network namespace, or has closed its socket. */
int peer_user_find(int kernel, int connection, uint32_t *ret_uid);

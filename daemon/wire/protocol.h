/* What the collector and the server say over their socket. A message is one byte.
 * The server answers each by sending it back, which is all that the collector ever reads. */
#pragma once

#define LISTENERS_MAX 16

enum message {
	MESSAGE_PING = 'p',
	MESSAGE_CONFIGURE = 'c', /* With descriptors in the order below. */
};

enum configure_fd {
	FD_POLICY, /* Three shared buffers. */
	FD_SNAPSHOT,
	FD_HISTORY,
	FD_PROFILES, /* The socket of profile_wire.h. */
	FD_FIRST_LISTENER,
	FD_COUNT_MAX = FD_FIRST_LISTENER + LISTENERS_MAX
};

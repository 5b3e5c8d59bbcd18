/* What the server counts about its own clients, since its process started. */
#pragma once

#include <vecmond/base.h>

/* Why the server closed a connection. */
enum drop {
	DROP_NETWORK,	   /* Its address is not on the allow-list. */
	DROP_CLIENT_LIMIT, /* To make room for a newer one from the same address. */
	DROP_TOTAL_LIMIT,  /* To make room for any newer one. */
	DROP_TIMEOUT,
	DROP_MEMORY, /* It was still reading an old reply, and old replies took too much memory. */
	DROP_COUNT
};

struct server_totals {
	uint64_t drops[DROP_COUNT];
	uint64_t wrong_passwords;
};

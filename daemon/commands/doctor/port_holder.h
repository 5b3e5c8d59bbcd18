/* Finds the vecmond that listens on a TCP port, from /proc. Only root can look into a daemon. */
#pragma once

#include <sys/types.h>

/* Returns its pid, or 0 if none can be seen. */
pid_t port_holder_find(unsigned port);

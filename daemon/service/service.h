/* The daemon's main process: reads the counters, runs the monitor, and publishes a snapshot to the
 * server once per interval and whenever a finding changes. */
#pragma once

#include <vecmond/platform.h>

struct settings_origin;

/* Runs until SIGTERM or SIGINT, and returns the exit status. */
int service_run(const struct settings_origin *origin, const struct platform *platform);

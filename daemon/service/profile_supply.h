/* The collector's end of the socket for profiles: hears that someone is asking, and answers. */
#pragma once

#include <systemd/sd-event.h>

struct profiler;

struct profile_supply {
	struct profiler *profiler; /* Set by the owner before the loop runs. */
	int server_fd;		   /* For every server in turn. */
	sd_event_source *requests;
	sd_event_source *rest;
};

/* The supply must not move. Close it whatever the result. */
int profile_supply_open(struct profile_supply *supply, sd_event *loop);
void profile_supply_close(struct profile_supply *supply);

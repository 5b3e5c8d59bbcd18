/* The collector's side of the server: binds its sockets, opens its key files, keeps its process
 * running and hands it snapshots. Never waits for it, and reads nothing from the network. */
#pragma once

#include <vecmond/problem.h>

#include <sys/types.h>
#include <systemd/sd-event.h>

struct profiler;
struct history;
struct http_settings;
struct snapshot;
struct supervisor;

/* Borrows loop and history. Takes over the sockets that systemd has passed, if any. */
int supervisor_new(sd_event *loop, const struct history *history, struct supervisor **ret);

/* Starts the server, or moves it to new settings and rereads its files. All or nothing: after an
 * error it serves as before. -EINVAL is bad configuration, such as a key that does not load. */
int supervisor_configure(struct supervisor *supervisor, const struct http_settings *settings,
			 struct problem *problem);

/* Copies the snapshot. */
void supervisor_publish(struct supervisor *supervisor, const struct snapshot *snapshot);

/* Borrows the profiler. Call it before the loop runs. */
void supervisor_take_profiles_from(struct supervisor *supervisor, struct profiler *profiler);

/* False if the server has stopped taking snapshots. */
bool supervisor_responsive(const struct supervisor *supervisor);

pid_t supervisor_server_pid(const struct supervisor *supervisor); /* 0 between two servers. */
uint64_t supervisor_restarts(const struct supervisor *supervisor);

/* The addresses that it listens on, with their real ports, for the log. */
const char *supervisor_addresses(const struct supervisor *supervisor);

void supervisor_free(struct supervisor *supervisor); /* Accepts NULL. */
DEFINE_CLEANUP(struct supervisor *, supervisor_free)

/* The supervisor with a real server process, in states that a running daemon does not stay in. */
#include "tests/unit/unit.h"

#include "daemon/history/history.h"
#include "daemon/os/child.h"
#include "daemon/server/server.h"
#include "daemon/service/supervisor.h"

#include <vecmond/address.h>
#include <vecmond/file.h>
#include <vecmond/settings.h>
#include <vecmond/snapshot.h>
#include <vecmond/text.h>

#include <errno.h>
#include <signal.h>

/* A child is this program executed afresh. */
__attribute__((constructor)) static void become_server(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], ROLE_SERVER) == 0)
		_exit(server_main());
}

struct rig {
	sd_event *loop;
	struct history *history;
	struct supervisor *supervisor;
	struct problem problem;
	char *reply;
};

static int listen_at(struct rig *rig, const char *first, const char *second)
{
	char *addresses[] = { (char *)first, (char *)second };
	const struct http_settings settings = { .listen = { addresses, second ? 2 : 1 },
						.max_connections = 8,
						.max_connections_per_client = 8,
						.timeout_ns = 60 * NS_PER_S };

	return supervisor_configure(rig->supervisor, &settings, &rig->problem);
}

static struct rig rig_start(void)
{
	struct rig rig = { .history = history_new() };

	ck_assert_int_ge(sd_event_new(&rig.loop), 0);
	ck_assert_int_eq(supervisor_new(rig.loop, rig.history, &rig.supervisor), 0);
	ck_assert_int_eq(listen_at(&rig, "127.0.0.1:0", NULL), 0);
	return rig;
}

static void rig_stop(struct rig *rig)
{
	supervisor_free(rig->supervisor);
	sd_event_unref(rig->loop);
	free(rig->history);
	free(rig->reply);
}

static void publish(struct rig *rig, const char *microarch, uint64_t age_s)
{
	struct snapshot snapshot = { .status.monotonic_ns =
					     clock_ns(CLOCK_MONOTONIC) - age_s * NS_PER_S };

	TEXT_COPY(snapshot.status.microarch, microarch);
	supervisor_publish(rig->supervisor, &snapshot);
}

/* Asks at the first address. */
static const char *get(struct rig *rig, const char *path)
{
	CLEANUP(freep) char *first = strdup(supervisor_addresses(rig->supervisor));
	struct address address;

	first[strcspn(first, ",")] = '\0';
	ck_assert_int_eq(address_parse(first, &address), 0);
	CLEANUP(closep) int fd = socket(address.socket.ss_family, SOCK_STREAM, 0);
	ck_assert_int_ge(fd, 0);
	ck_assert_int_eq(connect(fd, (struct sockaddr *)&address.socket, address.size), 0);
	dprintf(fd, "GET %s HTTP/1.0\r\n\r\n", path);

	free(rig->reply);
	ck_assert_int_eq(file_read_fd(fd, 1 << 20, &rig->reply, NULL), 0);
	return rig->reply;
}

static int status_of(struct rig *rig, const char *path)
{
	return (int)strtol(get(rig, path) + strlen("HTTP/1.1"), NULL, 10);
}

START_TEST(scrape_sees_the_snapshot_that_was_just_published)
{
	CLEANUP(rig_stop) struct rig rig = rig_start();

	for (char name[] = "cpu-a"; name[4] <= 'z'; name[4]++) {
		publish(&rig, name, 0);
		ck_assert_ptr_nonnull(strstr(get(&rig, "/metrics"), name));
	}
	ck_assert_int_eq(status_of(&rig, "/api/v1/history"), 200);
}
END_TEST

START_TEST(missing_or_stale_snapshot_is_not_healthy)
{
	CLEANUP(rig_stop) struct rig rig = rig_start();

	ck_assert_int_eq(status_of(&rig, "/-/ready"), 503);
	ck_assert_int_eq(status_of(&rig, "/api/v1/status"), 503);
	ck_assert_str_has(rig.reply, "no snapshot yet");

	publish(&rig, "old", 11);
	ck_assert_int_eq(status_of(&rig, "/-/healthy"), 503);
	ck_assert_int_eq(status_of(&rig, "/metrics"), 503);
	ck_assert_str_has(rig.reply, "stale");
	ck_assert_int_eq(status_of(&rig, "/api/v1/status"), 200);

	publish(&rig, "new", 0);
	ck_assert_int_eq(status_of(&rig, "/-/healthy"), 200);
	ck_assert_int_eq(status_of(&rig, "/-/ready"), 200);
}
END_TEST

START_TEST(failed_change_of_addresses_changes_nothing)
{
	CLEANUP(rig_stop) struct rig rig = rig_start();
	CLEANUP(rig_stop) struct rig other = rig_start();
	CLEANUP(freep) char *before = strdup(supervisor_addresses(rig.supervisor));
	const char *taken = supervisor_addresses(other.supervisor);

	ck_assert_int_eq(listen_at(&rig, "127.0.0.2:0", taken), -EADDRINUSE);
	ck_assert_str_has(rig.problem.reason, taken);
	ck_assert_str_has(rig.problem.reason, "http.listen");
	ck_assert_str_eq(supervisor_addresses(rig.supervisor), before);
	ck_assert_int_eq(status_of(&rig, "/"), 200);
}
END_TEST

START_TEST(address_that_stays_keeps_its_socket)
{
	CLEANUP(rig_stop) struct rig rig = rig_start();
	CLEANUP(freep) char *before = strdup(supervisor_addresses(rig.supervisor));

	ck_assert_int_eq(listen_at(&rig, "127.0.0.2:0", "127.0.0.1:0"), 0);
	ck_assert_str_has(supervisor_addresses(rig.supervisor), before);
	ck_assert_int_eq(status_of(&rig, "/"), 200);
}
END_TEST

START_TEST(port_passes_from_an_old_socket_to_a_new_one_but_to_no_stranger)
{
	CLEANUP(rig_stop) struct rig rig = rig_start();
	CLEANUP(rig_stop) struct rig other = rig_start();
	CLEANUP(freep) char *address = strdup(supervisor_addresses(rig.supervisor));

	/* The same port, but no longer by asking for a free one. */
	ck_assert_int_eq(listen_at(&rig, address, NULL), 0);
	ck_assert_int_eq(listen_at(&other, address, NULL), -EADDRINUSE);
	ck_assert_str_eq(supervisor_addresses(rig.supervisor), address);
}
END_TEST

START_TEST(next_server_has_the_last_snapshot)
{
	CLEANUP(rig_stop) struct rig rig = rig_start();

	publish(&rig, "before-the-kill", 0);
	for (uint64_t kills = 1; kills <= 3; kills++) {
		kill(supervisor_server_pid(rig.supervisor), SIGKILL);
		while (supervisor_restarts(rig.supervisor) < kills)
			ck_assert_int_ge(sd_event_run(rig.loop, UINT64_MAX), 0);
		ck_assert_ptr_nonnull(strstr(get(&rig, "/api/v1/status"), "before-the-kill"));
	}
	ck_assert(supervisor_responsive(rig.supervisor));
}
END_TEST

UNIT_SUITE("supervisor", scrape_sees_the_snapshot_that_was_just_published,
	   missing_or_stale_snapshot_is_not_healthy, failed_change_of_addresses_changes_nothing,
	   address_that_stays_keeps_its_socket,
	   port_passes_from_an_old_socket_to_a_new_one_but_to_no_stranger,
	   next_server_has_the_last_snapshot)

#include "daemon/service/supervisor.h"

#include "daemon/history/history.h"
#include "daemon/os/child.h"
#include "daemon/os/log.h"
#include "daemon/os/loop.h"
#include "daemon/os/message.h"
#include "daemon/service/listeners.h"
#include "daemon/service/profile_supply.h"
#include "daemon/wire/policy.h"
#include "daemon/wire/shared_buffer.h"
#include "daemon/wire/snapshot_wire.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#define PING_INTERVAL_NS (15 * NS_PER_S)
#define UNRESPONSIVE_NS (10 * NS_PER_S)
#define STUCK_NS (120 * NS_PER_S) /* For hosts where no watchdog has acted by then. */
#define BACKOFF_MIN_NS (10 * NS_PER_MS)
#define BACKOFF_MAX_NS (5 * NS_PER_S)

struct supervisor {
	sd_event *loop;
	const struct history *history;

	struct listeners listeners;
	struct problem inherit_problem;
	char addresses[LISTENERS_MAX * ADDRESS_TEXT_SIZE];

	struct shared_buffer policy_buffer;
	struct shared_buffer snapshot_buffer;
	struct shared_buffer history_buffer;
	uint64_t history_posted; /* Its generation. */
	bool post_failed;
	struct profile_supply profiles;

	struct child server;
	sd_event_source *hangup;
	sd_event_source *restart_timer;
	uint64_t started_ns;
	uint64_t backoff_ns;
	uint64_t restarts;
	uint64_t asked_ns;  /* When the server was last sent a message. */
	uint64_t silent_ns; /* Since when an answer has been due, or 0. */
};

static void expect_answer(struct supervisor *supervisor)
{
	supervisor->asked_ns = clock_ns(CLOCK_MONOTONIC);
	if (!supervisor->silent_ns)
		supervisor->silent_ns = supervisor->asked_ns;
}

static int ask(struct supervisor *supervisor, enum message message, const int fds[], size_t count)
{
	expect_answer(supervisor);
	return message_send(supervisor->server.socket, &(char){ message }, 1, fds, count);
}

static void collect_answers(struct supervisor *supervisor)
{
	char answer;

	/* Bounded, since the server is not trusted to stop. */
	for (int i = 0; i < 64; i++) {
		if (message_receive(supervisor->server.socket, &answer, 1, NULL, NULL) <= 0)
			return;
		supervisor->silent_ns = 0;
	}
}

static int send_configuration(struct supervisor *supervisor)
{
	int fds[FD_COUNT_MAX] = { [FD_POLICY] = supervisor->policy_buffer.fd,
				  [FD_SNAPSHOT] = supervisor->snapshot_buffer.fd,
				  [FD_HISTORY] = supervisor->history_buffer.fd,
				  [FD_PROFILES] = supervisor->profiles.server_fd };

	for (size_t i = 0; i < supervisor->listeners.count; i++)
		fds[FD_FIRST_LISTENER + i] = supervisor->listeners.items[i].fd;
	collect_answers(supervisor);
	return ask(supervisor, MESSAGE_CONFIGURE, fds,
		   FD_FIRST_LISTENER + supervisor->listeners.count);
}

/* Stops the server, if there is one, and sets the time for the next. Returns its wait status. */
static int retire_server(struct supervisor *supervisor)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool lasted = now_ns - supervisor->started_ns > 2 * BACKOFF_MAX_NS;

	supervisor->backoff_ns = lasted ? 0 : MIN(2 * supervisor->backoff_ns, BACKOFF_MAX_NS);
	supervisor->backoff_ns = MAX(supervisor->backoff_ns, BACKOFF_MIN_NS);
	timer_set(supervisor->restart_timer, now_ns + supervisor->backoff_ns);
	expect_answer(supervisor);
	supervisor->hangup = sd_event_source_disable_unref(supervisor->hangup);
	return child_stop(&supervisor->server);
}

static int on_hangup(sd_event_source *source, int fd, uint32_t events, void *context)
{
	struct supervisor *supervisor = context;

	(void)source, (void)fd, (void)events;
	collect_answers(supervisor);
	int status = retire_server(supervisor);
	log_warning("The server process ended with %s %d. Starting another",
		    WIFSIGNALED(status) ? "signal" : "status",
		    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
	return 0;
}

static void start_server(struct supervisor *supervisor)
{
	supervisor->started_ns = clock_ns(CLOCK_MONOTONIC);
	int r = child_start(ROLE_SERVER, &supervisor->server);
	/* Not EPOLLIN: an answer can wait for the next snapshot, and so costs no wake-up. */
	if (r >= 0)
		r = sd_event_add_io(supervisor->loop, &supervisor->hangup,
				    supervisor->server.socket, EPOLLRDHUP, on_hangup, supervisor);
	if (r >= 0)
		r = send_configuration(supervisor);
	if (r < 0) {
		log_error("Cannot start the server process: %s. Trying again", strerror(-r));
		retire_server(supervisor);
		return;
	}
	log_debug("Started the server process (pid %d)", supervisor->server.pid);
}

static int on_restart_due(sd_event_source *source, uint64_t time_us, void *context)
{
	struct supervisor *supervisor = context;

	(void)source, (void)time_us;
	start_server(supervisor);
	supervisor->restarts += supervisor->server.pid > 0;
	return 0;
}

static void replace_stuck_server(struct supervisor *supervisor)
{
	log_warning("The server process does not answer. Starting another");
	supervisor->silent_ns = 0;
	retire_server(supervisor);
}

int supervisor_new(sd_event *loop, const struct history *history, struct supervisor **ret)
{
	CLEANUP(supervisor_freep) struct supervisor *supervisor = malloc(sizeof(*supervisor));
	if (!supervisor)
		return -ENOMEM;
	*supervisor = (struct supervisor){ .loop = loop, .history = history, .server.socket = -1 };
	/* supervisor_configure() reports a failure, as it can say why. */
	listeners_inherit(&supervisor->inherit_problem, &supervisor->listeners);

	int r = profile_supply_open(&supervisor->profiles, loop);
	if (r >= 0)
		r = shared_buffer_open("vecmond-snapshot", &supervisor->snapshot_buffer);
	if (r >= 0)
		r = shared_buffer_open("vecmond-history", &supervisor->history_buffer);
	if (r >= 0)
		r = timer_add(loop, on_restart_due, supervisor, &supervisor->restart_timer);
	if (r < 0)
		return r;
	*ret = MOVE(supervisor);
	return 0;
}

int supervisor_configure(struct supervisor *supervisor, const struct http_settings *settings,
			 struct problem *problem)
{
	CLEANUP(shared_buffer_close) struct shared_buffer policy = { 0 };
	struct listeners listeners;

	if (supervisor->inherit_problem.reason[0]) {
		*problem = supervisor->inherit_problem;
		return -EINVAL;
	}
	int r = shared_buffer_open("vecmond-policy", &policy);
	if (r < 0)
		return problem_set(problem, r, "cannot pass on the [http] settings: %s",
				   strerror(-r));
	r = policy_post(&policy, settings, problem);
	if (r == 0)
		r = listeners_open(&supervisor->listeners, &settings->listen, problem, &listeners);
	if (r < 0)
		return r;

	shared_buffer_close(&supervisor->policy_buffer);
	supervisor->policy_buffer = TAKE(policy, (struct shared_buffer){ 0 });
	listeners_close(&supervisor->listeners);
	supervisor->listeners = listeners;
	listeners_describe(&listeners, supervisor->addresses, sizeof(supervisor->addresses));

	/* Between two servers, the next one gets the new settings when it starts. */
	if (supervisor->started_ns == 0)
		start_server(supervisor);
	else if (supervisor->server.pid > 0 && send_configuration(supervisor) < 0)
		replace_stuck_server(supervisor);
	return 0;
}

static int post_history(struct supervisor *supervisor)
{
	uint64_t generation = history_generation(supervisor->history);
	struct iovec part = { (void *)supervisor->history, history_size() };

	if (supervisor->history_buffer.written > 0 && generation == supervisor->history_posted)
		return 0;
	int r = shared_buffer_write(&supervisor->history_buffer, &part, 1);
	supervisor->history_posted = r < 0 ? UINT64_MAX : generation;
	return r;
}

static void watch_server(struct supervisor *supervisor)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	if (supervisor->silent_ns)
		collect_answers(supervisor);
	if (!supervisor->silent_ns && now_ns - supervisor->asked_ns >= PING_INTERVAL_NS)
		ask(supervisor, MESSAGE_PING, NULL, 0);
	else if (supervisor->silent_ns && now_ns - supervisor->asked_ns >= STUCK_NS)
		replace_stuck_server(supervisor);
}

void supervisor_publish(struct supervisor *supervisor, const struct snapshot *snapshot)
{
	int r = post_history(supervisor);

	if (r == 0)
		r = snapshot_post(&supervisor->snapshot_buffer, snapshot);
	if (r < 0 && !supervisor->post_failed)
		log_error("Cannot pass a snapshot to the server: %s", strerror(-r));
	supervisor->post_failed = r < 0;

	if (supervisor->server.pid > 0)
		watch_server(supervisor);
}

void supervisor_take_profiles_from(struct supervisor *supervisor, struct profiler *profiler)
{
	supervisor->profiles.profiler = profiler;
}

bool supervisor_responsive(const struct supervisor *supervisor)
{
	char answer;

	/* With a long interval, an answer may have been waiting all this time. */
	return !supervisor->silent_ns ||
	       clock_ns(CLOCK_MONOTONIC) - supervisor->silent_ns < UNRESPONSIVE_NS ||
	       recv(supervisor->server.socket, &answer, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
}

pid_t supervisor_server_pid(const struct supervisor *supervisor)
{
	return supervisor->server.pid;
}

uint64_t supervisor_restarts(const struct supervisor *supervisor)
{
	return supervisor->restarts;
}

const char *supervisor_addresses(const struct supervisor *supervisor)
{
	return supervisor->addresses;
}

void supervisor_free(struct supervisor *supervisor)
{
	if (!supervisor)
		return;
	sd_event_source_disable_unref(supervisor->hangup);
	sd_event_source_disable_unref(supervisor->restart_timer);
	child_stop(&supervisor->server);
	listeners_close(&supervisor->listeners);
	profile_supply_close(&supervisor->profiles);
	shared_buffer_close(&supervisor->policy_buffer);
	shared_buffer_close(&supervisor->snapshot_buffer);
	shared_buffer_close(&supervisor->history_buffer);
	free(supervisor);
}

#include "daemon/service/status.h"

#include "daemon/os/log.h"
#include "daemon/service/supervisor.h"
#include "daemon/service/usage.h"
#include "daemon/workloads/node.h"

#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <sys/stat.h>

#define PROC_PID_INIT_INO 0xeffffffcU /* The kernel's number for its first PID namespace. */
#define SIZES_PAUSE_NS (10 * NS_PER_S)

static bool sees_whole_host(void)
{
	struct stat space;

	return stat("/proc/self/ns/pid", &space) < 0 || space.st_ino == PROC_PID_INIT_INO;
}

static void find_scope(struct snapshot_status *status, const struct sampler_settings *sampler)
{
	if (sees_whole_host()) {
		bool narrowed = sampler->cgroups.count > 0 || sampler->exclude_cgroups.count > 0;

		TEXT_COPY(status->scope, narrowed ? "cgroups" : "host");
	} else if (!status->scope_warning[0]) {
		TEXT_COPY(status->scope, "namespace");
		TEXT_COPY(status->scope_warning,
			  "Only processes in vecmond's own PID namespace are sampled. To cover the "
			  "host, run it with host PIDs (hostPID: true, --pid=host).");
		log_warning("%s", status->scope_warning);
	}
}

void status_loaded(struct status_keeper *keeper, const struct settings *settings)
{
	struct snapshot_status *status = &keeper->lasting;

	status->reloaded_ns = clock_ns(CLOCK_REALTIME);
	if (!status->started_ns)
		status->started_ns = status->reloaded_ns;
	status->reload_failed = false;
	status->reload_problem = (struct problem){ 0 };
	status->interval_ns = settings->counters.interval_ns;
	status->detail = settings->counters.detail;
	status->labels_are_public = settings->http.process_labels == PROCESS_LABELS_YES;
	status->process_labels = status->labels_are_public ||
				 (settings->http.process_labels == PROCESS_LABELS_AUTO &&
				  settings->http.process_detail != PROCESS_DETAIL_NONE);
	TEXT_COPY(status->process_detail, process_detail_names[settings->http.process_detail]);
	status->login = settings->http.password_file;
	status->budget = settings->sampler.budget;
	find_scope(status, &settings->sampler);
}

void status_refused(struct status_keeper *keeper, const struct problem *problem)
{
	keeper->lasting.reload_failed = true;
	keeper->lasting.reload_problem = *problem;
	keeper->lasting.reloads_refused++;
}

void status_fill(struct status_keeper *keeper, const struct supervisor *supervisor,
		 struct snapshot_status *ret)
{
	struct snapshot_status *status = &keeper->lasting;
	char node[NODE_NAME_SIZE];

	status->time_ns = clock_ns(CLOCK_REALTIME);
	status->monotonic_ns = clock_ns(CLOCK_MONOTONIC);
	status->server_restarts = supervisor_restarts(supervisor);

	bool sizes_due = status->monotonic_ns >= keeper->sizes_due_ns;
	usage_update(&status->usage, supervisor_server_pid(supervisor), sizes_due);
	if (sizes_due) {
		keeper->sizes_due_ns =
			status->monotonic_ns + MIN(10 * status->interval_ns, SIZES_PAUSE_NS);
		node_name(node);
		TEXT_COPY(status->host, node);
	}
	*ret = *status;
}

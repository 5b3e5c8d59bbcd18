/* What a workload chooses and vecmond names it by: its cgroups, pod folder and command line. */
#include "daemon/resolver/script.h"
#include "daemon/workloads/cgroup_name.h"
#include "daemon/workloads/workload_names.h"

#include <vecmond/cgroups.h>
#include <vecmond/settings.h>

#include <assert.h>
#include <string.h>
#include <unistr.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_text(const char *text)
{
	assert(text[0] && !strchr(text, '\n') && !u8_check((const uint8_t *)text, strlen(text)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct workload_names *names;
	struct rewrite_rule rule = { "^/jobs/([^/]*)(/x)?", "\\1\\2-\\1\\9\\" };
	const struct workload_settings settings = { .rewrites = &rule, .rewrite_count = 1 };
	CLEANUP(freep) char *text = calloc(1, size + 1);
	CLEANUP(task_cgroups_clear) struct task_cgroups cgroups = { 0 };
	struct cgroup_name pod = { .pod_uid = "1" };
	struct workload workload;
	uint64_t hash = 1;

	if (!text || (!names && workload_names_new(&settings, &names) < 0))
		abort();
	memcpy(text, data, size);

	const struct invocation invocation = {
		.executable = text, .directory = "/srv/app", .words = text, .size = size
	};
	script_hash(&invocation, &hash);
	assert(hash != 0);
	arguments_hash(&invocation);

	if (cgroup_name_from_pod_folder(&pod, text, "node"))
		check_text(pod.workload);
	if (task_cgroups_parse(text, &cgroups) < 0)
		return 0;
	workload_names_parse(names, &cgroups, &workload);
	check_text(workload.name);
	check_text(workload.cgroup);
	if (workload.job.scheduler != SCHEDULER_NONE)
		check_text(workload.job.id);
	return 0;
}

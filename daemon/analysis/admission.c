#include "daemon/analysis/admission.h"

#include "daemon/analysis/comparison.h"
#include "daemon/os/log.h"
#include "daemon/workloads/users.h"
#include "daemon/workloads/workload_names.h"

#include <vecmond/text.h>

#include <ctype.h>
#include <string.h>

/* A process that keeps changing its name or cgroup is followed no more often than this. */
#define IDENTIFY_PAUSE_NS NS_PER_S
/* A pod's name or a job's number usually comes within milliseconds. For this long a process waits
 * for it, so that no series or alert appears under a provisional name. */
#define WORKLOAD_PATIENCE_NS (3 * NS_PER_S)

static void choose_thresholds(const struct analysis *analysis, struct process *process)
{
	const struct finding_settings *findings = &analysis->settings->findings;

	process->thresholds = &findings->thresholds;
	for (size_t i = findings->override_count; i-- > 0;)
		if (process_matches(&findings->overrides[i].match, &analysis->strings,
				    &process->owner))
			process->thresholds = &findings->overrides[i].thresholds;
}

static struct program_id id_of(const struct analysis *analysis, const struct process *process)
{
	return program_id_of(process, &analysis->strings, &analysis->settings->findings);
}

/* Without memory it stays where it is. */
static void choose_program(struct analysis *analysis, struct process *process)
{
	struct program *program =
		programs_choose(&analysis->programs, process, id_of(analysis, process));

	if (!program || program == process->program)
		return;
	if (process->program)
		findings_follow(&analysis->updates, process, program);
	program_join(program, process);
}

static void name_user(struct analysis *analysis, struct process *process)
{
	const struct asker *asker = &analysis->options.asker;
	char name[USER_NAME_SIZE];

	asker->name_user(asker->context, process->owner.uid, name);
	process->owner.user = string_intern(&analysis->strings, name);
	choose_thresholds(analysis, process);
}

void admission_leave_job(struct analysis *analysis, struct process *process)
{
	struct process_record record;

	if (!process->job.job)
		return;
	process_describe(process, process->last_ns, &record);
	jobs_leave(&analysis->jobs, &process->job, &record);
}

void admission_remove(struct analysis *analysis, struct process *process)
{
	admission_leave_job(analysis, process);
	process_table_remove(&analysis->processes, process);
}

static void name_workload(struct analysis *analysis, struct process *process)
{
	const struct asker *asker = &analysis->options.asker;
	struct owner *owner = &process->owner;
	struct workload workload;

	asker->find_workload(asker->context, &process->identity, &workload);
	process->awaits_workload = workload.provisional;

	string_id cgroup = string_intern(&analysis->strings, workload.cgroup);
	uint64_t since_ns =
		process_has_workload(process) ? process->identified_ns : process->first_ns;
	bool is_patient = !analysis->ending &&
			  analysis->updates.now.monotonic_ns < since_ns + WORKLOAD_PATIENCE_NS;

	/* A reload forgets the names of pods. Until one is read again, the old one holds. */
	if (workload.provisional && (is_patient || cgroup == owner->workload_id))
		return;
	TEXT_COPY(owner->workload, workload.name);
	owner->workload_id = cgroup;
	owner->job = string_intern(&analysis->strings, workload.job.id);
	if (jobs_has_moved(&process->job, owner))
		admission_leave_job(analysis, process);
	if (process->life < LIFE_CONCLUDED)
		jobs_enter(&analysis->jobs, &process->job, &workload.job, owner);
}

/* A baseline belongs to a user and a workload, so it follows a process that changes those. If the
 * new place has no earlier run, the process is still compared with the one that it had. */
static void move_baseline(struct analysis *analysis, struct process *process)
{
	const struct baseline_match earlier = process->rules.match;
	struct program_key *key = &process->key;

	if (!process->has_key || analysis->options.saved_run ||
	    (key->uid == process->owner.uid && strcmp(key->workload, process->owner.workload) == 0))
		return;
	key->uid = process->owner.uid;
	TEXT_COPY(key->workload, process->owner.workload);
	process->learn_at = 0;
	comparison_begin(process, &analysis->baselines, NULL);
	if (!process->rules.match.exists)
		process->rules.match = earlier;
}

/* Works out all that follows from a process's command, its user, its cgroup and the settings. */
static void name_owner(struct analysis *analysis, struct process *process)
{
	process->owner.uid = process->identity.uid;
	TEXT_COPY(process->owner.command, process->identity.command);
	if (!process_has_ended(process) || !process_has_workload(process))
		name_workload(analysis, process);
	name_user(analysis, process);
	label_sets_rename(&analysis->labels, &process->owner, &process->label, process->last_ns);
	process_table_recount(&analysis->processes, process);
	move_baseline(analysis, process);
}

/* Makes room for one more process. */
static bool make_room(struct analysis *analysis)
{
	while (analysis->processes.count >= analysis->settings->limits.processes) {
		struct process *spare = process_table_spare(&analysis->processes);

		if (!spare || !process_has_ended(spare))
			analysis->overflows[LIMIT_PROCESSES]++;
		if (!spare)
			return false;
		log_debug("No room for more processes: dropping %s (pid %u)", spare->owner.command,
			  spare->owner.pid);
		admission_remove(analysis, spare);
	}
	return true;
}

static bool has_new_identity(const struct process *process, const struct capture *capture)
{
	const struct task_identity *task = &capture->task;

	return capture->time_ns >= process->identified_ns + IDENTIFY_PAUSE_NS &&
	       (task->cgroup_id != process->identity.cgroup_id ||
		task->uid != process->identity.uid ||
		strcmp(task->command, process->identity.command) != 0);
}

struct process *admission_find(struct analysis *analysis, const struct capture *capture)
{
	struct process *process = process_table_find(&analysis->processes, &capture->task);

	if (process && !has_new_identity(process, capture))
		return process;
	if (!process && make_room(analysis))
		process = process_table_add(&analysis->processes, capture);
	if (!process)
		return NULL;

	process->identity = capture->task;
	process->identified_ns = capture->time_ns;
	process->awaits_end = analysis->options.mode == MODE_COMMAND;
	name_owner(analysis, process);
	choose_program(analysis, process);
	if (process->program)
		return process;
	admission_remove(analysis, process);
	return NULL;
}

void admission_learn_program(struct analysis *analysis, struct process *process)
{
	choose_thresholds(analysis, process);
	comparison_begin(process, &analysis->baselines, analysis->options.saved_run);
	choose_program(analysis, process);
}

void admission_retry(struct analysis *analysis, struct process *process)
{
	bool user_is_a_number =
		isdigit((unsigned char)*string_get(&analysis->strings, process->owner.user));

	if (process->awaits_workload &&
	    (!process_has_ended(process) || !process_has_workload(process))) {
		name_owner(analysis, process);
		choose_program(analysis, process);
	} else if (user_is_a_number) {
		name_user(analysis, process);
	}
}

void admission_renew_all(struct analysis *analysis)
{
	struct process *process;

	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age) {
		name_owner(analysis, process);
		/* New settings may call the whole program something else. It keeps its evidence. */
		if (id_of(analysis, process).content)
			process->program->id = id_of(analysis, process);
	}
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age)
		choose_program(analysis, process);
}

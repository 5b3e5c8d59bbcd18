/* Turns what the rules diagnose into findings: with an owner, named sites, a severity that suits
 * this CPU, and the operator's silences applied. */
#include "daemon/analysis/internal.h"

#include "daemon/analysis/hot_sites.h"
#include "daemon/analysis/wording.h"

#include <vecmond/hash.h>
#include <vecmond/text.h>

#include <fnmatch.h>
#include <inttypes.h>

/* A loop of nothing else must run this much slower for the fault to be worth an alert. */
#define PENALTY_THAT_MATTERS 2.0

/* A fault that returns within this time, as after a restart, is the same fault going on. */
#define CONTINUATION_NS (600 * NS_PER_S)

#define LEARN_PAUSE_SAMPLES 1000

static uint64_t wall_time(uint64_t monotonic_ns)
{
	return clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC) + monotonic_ns;
}

static void weigh_penalty(const struct analysis *analysis, enum finding_kind kind,
			  struct diagnosis *diagnosis)
{
	double penalty = kind == KIND_DENORMAL	    ? analysis->penalties.denormal
			 : kind == KIND_DIRTY_UPPER ? analysis->penalties.dirty_upper
						    : 0;

	if (penalty == 0)
		return;
	/* Without the fault, that share of the time would shrink by the penalty. */
	diagnosis->evidence.slowdown =
		1 / (1 - diagnosis->evidence.time_share * (1 - 1 / MAX(penalty, 1)));
	if (penalty < PENALTY_THAT_MATTERS)
		diagnosis->level = LEVEL_INFO;
}

static const char *silence_for(const struct finding_settings *settings,
			       const struct finding *finding)
{
	for (size_t i = 0; i < settings->silence_count; i++) {
		const struct silence *silence = &settings->silences[i];

		if (silence->kinds >> finding->kind & 1 &&
		    process_matches(&silence->match, &finding->owner) &&
		    (!silence->object ||
		     fnmatch(silence->object, text_base_name(finding->site.object), 0) == 0))
			return silence->name;
	}
	return "";
}

/* Returns whether that changed the finding's state. */
static bool apply_silences(const struct analysis *analysis, struct finding *finding)
{
	TEXT_COPY(finding->silence, silence_for(&analysis->settings->findings, finding));
	if (finding->state == STATE_RESOLVED)
		return false;

	enum finding_state state = finding->silence[0] ? STATE_SILENCED : STATE_ACTIVE;
	return TAKE(finding->state, state) != state;
}

void casework_commit(struct analysis *analysis, struct finding_entry *entry)
{
	apply_silences(analysis, &entry->finding);
	finding_word(&entry->finding);
	finding_table_commit(&analysis->findings, entry);
}

/* A mode has no instruction of its own. Its site is the code that set it, if that is known. */
static void locate_mode(const struct process *process, struct finding *finding)
{
	const struct fast_math_files *files = process->fast_math;

	if (files) {
		finding->suspect_count = files->count;
		memcpy(finding->suspects, files->sites, sizeof(finding->suspects));
	}
	if (strcmp(finding->evidence.rule, RULE_LIBRARY) == 0)
		finding->site = finding->suspects[0];
	else if (process->owner.executable[0])
		TEXT_COPY(finding->site.object, process->owner.executable);
}

static void locate(struct analysis *analysis, struct process *process, struct finding_entry *entry,
		   const struct raw_site *raw)
{
	struct finding *finding = &entry->finding;
	const struct raw_site unknown = { .tid = process->identity.pid };
	const struct raw_site *raw_sites[1 + SUSPECTS_MAX + 1] = { raw };
	unsigned suspects = 0;

	if (!raw_sites[0] && process->sites)
		raw_sites[0] = hot_sites_hottest(process->sites);
	if (!raw_sites[0])
		raw_sites[0] = &unknown;
	finding->tid = raw_sites[0]->tid;
	TEXT_COPY(finding->thread, raw_sites[0]->thread);
	raw_site_to_site(raw_sites[0], &finding->site);

	while (finding->kind == KIND_DIRTY_UPPER && process->sites &&
	       (raw_sites[1 + suspects] =
			hot_sites_last_wide(process->sites, finding->tid, suspects))) {
		raw_site_to_site(raw_sites[1 + suspects], &finding->suspects[suspects]);
		suspects++;
	}
	finding->suspect_count = suspects;

	if (finding->kind == KIND_FP_MODE)
		locate_mode(process, finding);
	else
		inquire_about_finding(analysis, process, entry, raw_sites, 1 + suspects);
}

/* The same for as long as the process lives, across restarts of vecmond. */
static uint64_t finding_id(const struct analysis *analysis, const struct task_identity *task,
			   enum finding_kind kind)
{
	uint64_t hash = hash_string(analysis->boot_hash, kind_names[kind]);

	hash = hash_bytes(hash, &task->pid, sizeof(task->pid));
	hash = hash_bytes(hash, &task->start_ns, sizeof(task->start_ns));
	return hash_bytes(hash, &task->exec_id, sizeof(task->exec_id));
}

static struct finding_entry *open_finding(struct analysis *analysis, struct process *process,
					  enum finding_kind kind, const struct diagnosis *diagnosis)
{
	char id[17];

	snprintf(id, sizeof(id), "%016" PRIx64, finding_id(analysis, &process->identity, kind));
	struct finding_entry *entry =
		finding_table_open(&analysis->findings, id, level_severity(diagnosis->level));
	if (!entry) {
		analysis->overflows[LIMIT_FINDINGS] += !(process->refused_kinds >> kind & 1);
		process->refused_kinds |= 1u << kind;
		return NULL;
	}

	struct finding *finding = &entry->finding;
	uint64_t first_ns = wall_time(diagnosis->first_ns);
	if (!finding->last_seen_ns || first_ns > finding->last_seen_ns + CONTINUATION_NS) {
		finding->first_seen_ns = first_ns;
		finding->evidence = (struct evidence){ 0 };
	}
	finding->kind = kind;
	finding->owner = process->owner;
	return entry;
}

/* That a process was once clean, or in another mode, is known only to the finding after a restart
 * or a pause. */
static void remember_change(const struct evidence *earlier, struct diagnosis *diagnosis)
{
	struct evidence *now = &diagnosis->evidence;

	if ((strcmp(earlier->rule, RULE_ONSET) == 0 && strcmp(now->rule, RULE_PRESENT) == 0) ||
	    (strcmp(earlier->rule, RULE_CHANGED) == 0 && strcmp(now->rule, RULE_SET) == 0)) {
		diagnosis->level = LEVEL_WARNING;
		TEXT_COPY(now->rule, earlier->rule);
		TEXT_COPY(now->before, earlier->before);
	}
}

static void update_finding(struct analysis *analysis, struct process *process,
			   enum finding_kind kind, struct diagnosis *diagnosis)
{
	bool is_new = !process->findings[kind];

	if (is_new)
		process->findings[kind] = open_finding(analysis, process, kind, diagnosis);
	struct finding_entry *entry = process->findings[kind];
	if (!entry)
		return;

	struct finding *finding = &entry->finding;
	remember_change(&finding->evidence, diagnosis);
	enum severity before = TAKE(finding->severity, level_severity(diagnosis->level));
	bool new_evidence = finding->evidence.samples != diagnosis->evidence.samples;

	finding->evidence = diagnosis->evidence;
	finding->last_seen_ns = wall_time(diagnosis->last_ns);
	memcpy(finding->owner.workload, process->owner.workload, sizeof(finding->owner.workload));

	/* Otherwise the site stays, since a change of its label would restart the alert. */
	if (is_new || finding->severity > before)
		locate(analysis, process, entry, diagnosis->raw);
	if (apply_silences(analysis, finding) || is_new || finding->severity != before)
		casework_commit(analysis, entry);
	else if (new_evidence)
		finding_word(finding);
}

static void resolve(struct analysis *analysis, struct process *process, enum finding_kind kind)
{
	if (process->findings[kind])
		finding_table_resolve(&analysis->findings, MOVE(process->findings[kind]),
				      clock_ns(CLOCK_REALTIME));
}

static void renew_baseline(struct analysis *analysis, struct process *process)
{
	const struct process_rules *rules = &process->rules;
	const struct baseline_match *match = &rules->match;
	const struct thresholds *thresholds = process->thresholds;
	uint64_t samples = rules->use.samples;

	if (!process->has_key || samples < thresholds->min_samples ||
	    (samples < process->learn_at && !process->concluded))
		return;
	process->learn_at = samples + MIN(samples / 8 + 1, LEARN_PAUSE_SAMPLES);

	struct baseline baseline = { .key = process->key,
				     .use = vector_use_take(&rules->use, thresholds),
				     .confirmed_s = clock_ns(CLOCK_REALTIME) / NS_PER_S };
	bool has_lost =
		match->exists && match->same_arguments &&
		vector_use_lost_feature(&match->use, &rules->use, thresholds, 0.5) != FEATURE_COUNT;

	/* A report lists scalar programs too, so that they are compared with themselves. */
	if (for_one_command(analysis) ||
	    (!has_lost && vector_use_has_feature(&baseline.use, thresholds)))
		baselines_put(&analysis->baselines, &baseline);
}

void casework_update(struct analysis *analysis, struct process *process, uint64_t now_ns)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		struct diagnosis diagnosis;

		/* One command is compared with its saved run as a whole. */
		if (kind == KIND_FALLBACK && for_one_command(analysis) && !process->concluded)
			continue;
		process_rules_diagnose(&process->rules, kind, process->thresholds, now_ns,
				       &diagnosis);
		if (diagnosis.level == LEVEL_NONE) {
			resolve(analysis, process, kind);
			continue;
		}
		weigh_penalty(analysis, kind, &diagnosis);
		update_finding(analysis, process, kind, &diagnosis);
	}
	renew_baseline(analysis, process);
}

void casework_close(struct analysis *analysis, struct process *process)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		resolve(analysis, process, kind);
}

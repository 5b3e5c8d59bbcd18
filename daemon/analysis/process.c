#include "daemon/analysis/process.h"

#include "daemon/analysis/wide_code.h"

#include <vecmond/record.h>
#include <vecmond/text.h>

#include <fnmatch.h>

struct process *process_new(const struct capture *capture)
{
	struct process *process = calloc(1, sizeof(*process));

	if (!process)
		return NULL;
	process->identity = capture->task;
	process->owner.pid = capture->task.pid;
	process->first_ns = capture->time_ns;
	return process;
}

void process_charge(struct process *process, const struct capture *capture,
		    const struct observation *observation, struct string_table *strings)
{
	process->last_ns = MAX(process->last_ns, capture->time_ns);
	process->samples++;
	process->is_threaded |= capture->task.tid != capture->task.pid;
	process->mix.ns[observation->class][observation->width] += capture->weight_ns;
	process->load.busy_ns += (double)capture->weight_ns;
	process_profile_add(&process->profile, capture, observation, strings);
	if (!class_is_vector(observation->class))
		return;

	process->load.vector_ns += (double)capture->weight_ns;
	process->load.width_ns[observation->width] += (double)capture->weight_ns;
	if (observation->dirties_upper && !process->wide_code)
		process->wide_code = calloc(1, sizeof(*process->wide_code));
	if (observation->dirties_upper && process->wide_code)
		wide_code_add(process->wide_code, capture, observation->at);
}

void process_fade_load(struct process *process, double kept, double span_ns)
{
	struct load *load = &process->load;

	load->span_ns = span_ns;
	load->busy_ns *= kept;
	load->vector_ns *= kept;
	for (enum width width = 0; width < WIDTH_COUNT; width++)
		load->width_ns[width] *= kept;
}

void process_advance(struct process *process, enum life life)
{
	process->life = MAX(process->life, life);
}

void process_check_end(struct process *process, bool (*has_ended)(uint32_t pid),
		       uint64_t patience_ns, uint64_t now_ns)
{
	if (process_has_ended(process) ||
	    now_ns < MAX(process->last_ns, process->checked_ns) + patience_ns)
		return;
	process->checked_ns = now_ns;
	if (has_ended(process->identity.pid))
		process_advance(process, LIFE_ENDED);
}

static bool matches(const char *pattern, const char *text)
{
	return !pattern || fnmatch(pattern, text, 0) == 0;
}

bool process_matches(const struct process_match *match, const struct string_table *strings,
		     const struct owner *owner)
{
	char uid[DECIMAL_SIZE];

	return matches(match->workload, owner->workload) &&
	       matches(match->command, owner->command) &&
	       matches(match->script,
		       owner->script ? string_get(strings, owner->script) : NO_SCRIPT) &&
	       (matches(match->user, string_get(strings, owner->user)) ||
		matches(match->user, text_decimal(uid, owner->uid, 0)));
}

bool process_is_known(const struct process *process)
{
	return (process->lookups.knows_program && process_has_workload(process)) ||
	       process->life >= LIFE_CONCLUDED;
}

bool process_diagnose(struct process *process, enum finding_kind kind, uint64_t now_ns,
		      struct diagnosis *ret)
{
	bool concluded = process->life >= LIFE_CONCLUDED;

	if (process->life == LIFE_CLOSED || !process_is_known(process) ||
	    (kinds[kind].compares_runs && process->awaits_end && !concluded))
		return false;
	process_rules_diagnose(&process->rules, kind, process->thresholds,
			       concluded ? process->last_ns : now_ns, ret);
	return true;
}

bool process_is_faulty(const struct process *process)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (process->parts[kind].is_faulty)
			return true;
	return false;
}

enum verdict process_verdict(const struct process *process, uint64_t now_ns)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (process->parts[kind].is_sick)
			return VERDICT_SICK;
	if (process_is_faulty(process) ||
	    !process_rules_vouch(&process->rules, process->thresholds, now_ns))
		return VERDICT_UNKNOWN;
	return VERDICT_HEALTHY;
}

void process_move_strings(struct process *process, const struct string_table *from,
			  struct string_table *to)
{
	struct lookups *lookups = &process->lookups;

	record_move_strings(owner_fields, &process->owner, from, to);
	process_profile_move_strings(&process->profile, from, to);
	string_move(&lookups->build_id, from, to);
	for (unsigned i = 0; i < lookups->fast_math_count; i++)
		record_move_strings(site_fields, &lookups->fast_math[i], from, to);
}

void process_free(struct process *process)
{
	symptoms_done(&process->rules.symptoms);
	estimate_free(process->estimate);
	process_profile_done(&process->profile);
	free(process->label.early);
	free(process->wide_code);
	free(process);
}

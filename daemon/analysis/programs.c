#include "daemon/analysis/programs.h"

#include <vecmond/hash.h>

#include <fnmatch.h>

static uint64_t hash_match(uint64_t hash, const struct process_match *match, const char *command)
{
	return match->command && fnmatch(match->command, command, 0) == 0
		       ? hash_string(hash, match->command)
		       : hash;
}

struct program_id program_id_of(const struct process *process, const struct string_table *strings,
				const struct finding_settings *settings)
{
	const struct owner *owner = &process->owner;
	const struct program_key *key = &process->key;
	struct program_id id = { owner->uid,
				 hash_string(hash_string(HASH_START, owner->workload),
					     string_get(strings, owner->job)),
				 0 };

	if (!owner->executable || !process->lookups.knows_program)
		return id;
	id.content = hash_string(HASH_START, string_get(strings, owner->executable));
	id.content = hash_bytes(id.content, &key->script_hash, sizeof(key->script_hash));
	if (!process->has_key)
		id.content =
			hash_bytes(id.content, &key->arguments_hash, sizeof(key->arguments_hash));

	/* Workers may give themselves different commands. Those make them different programs only
	 * if a silence or an override tells them apart. */
	for (size_t i = 0; i < settings->silence_count; i++)
		id.content = hash_match(id.content, &settings->silences[i].match, owner->command);
	for (size_t i = 0; i < settings->override_count; i++)
		id.content = hash_match(id.content, &settings->overrides[i].match, owner->command);
	return id;
}

static bool same_owner(const struct program *program, struct program_id id)
{
	return program->id.uid == id.uid && program->id.workload == id.workload;
}

static struct program *find(const struct program_list *programs, const struct process *process,
			    struct program_id id)
{
	struct program *program = process->program;

	if (program && same_owner(program, id) &&
	    (!id.content || id.content == program->id.content))
		return program;
	LIST_FOREACH(program, programs, link)
		if (same_owner(program, id) &&
		    (id.content ? program->id.content == id.content
				: strcmp(program->command, process->identity.command) == 0))
			break;
	return program;
}

static bool is_alone(const struct process *process)
{
	return LIST_FIRST(&process->program->processes) == process &&
	       !LIST_NEXT(process, in_program);
}

struct program *programs_choose(struct program_list *programs, const struct process *process,
				struct program_id id)
{
	struct program *own = process->program, *program = find(programs, process, id);

	if (!program && own && (is_alone(process) || (same_owner(own, id) && !own->id.content))) {
		/* It only has a new name, and keeps its evidence and its findings. */
		program = own;
		program->id = id;
	} else if (!program) {
		if (!(program = calloc(1, sizeof(*program))))
			return NULL;
		*program = (struct program){ .id = id, .pool.pooled = true };
		LIST_INSERT_HEAD(programs, program, link);
	}
	if (id.content || !program->command[0])
		memcpy(program->command, process->identity.command, sizeof(program->command));
	return program;
}

void program_join(struct program *program, struct process *process)
{
	program_leave(process);
	process->program = program;
	LIST_INSERT_HEAD(&program->processes, process, in_program);
}

void program_leave(struct process *process)
{
	struct program *program = MOVE(process->program);

	if (!program)
		return;
	LIST_REMOVE(process, in_program);
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		struct finding_part *part = &process->parts[kind];

		/* The pool goes on counting a worker that has ended, but not one that moves. */
		if (part->is_contributor && !process_has_ended(process))
			program->contributors[kind]--;
		part->has_pool_hits = part->is_contributor = part->is_counted = false;
		if (program->findings[kind].example == process)
			program->findings[kind].example = NULL;
	}
	if (!LIST_EMPTY(&program->processes))
		return;
	LIST_REMOVE(program, link);
	symptoms_done(&program->pool);
	free(program);
}

bool process_is_an_example(const struct process *process)
{
	const struct program_finding *findings = process->program->findings;

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (findings[kind].entry && findings[kind].example == process)
			return true;
	return false;
}

bool program_add_sample(struct process *process, const struct sample *sample, enum reach *ret_reach)
{
	struct program *program = process->program;
	const struct thresholds *thresholds = process->thresholds;

	process_rules_add(&process->rules, thresholds, sample);
	unsigned hit_kinds = symptoms_add(&program->pool, thresholds, sample);
	for (enum finding_kind kind = 0; hit_kinds >> kind; kind++)
		process->parts[kind].has_pool_hits |= hit_kinds >> kind & 1;

	enum interest interest = process_rules_interest(&process->rules, &program->pool, thresholds,
							sample->capture->task.tid);
	*ret_reach = interest == INTEREST_THREAD ? REACH_THREAD : REACH_PROCESS;
	if (symptoms_interest(&program->pool, &program->pool, thresholds, 0) != INTEREST_ALL)
		return interest != INTEREST_NONE;
	*ret_reach = REACH_PROGRAM;
	return true;
}

bool program_is_quiet(const struct program *program)
{
	const struct process *process;

	LIST_FOREACH(process, &program->processes, in_program)
		if (process_rules_has_symptoms(&process->rules) || process->rules.match.exists ||
		    process->rules.slow.time.library || process_is_an_example(process) ||
		    process_is_faulty(process))
			return false;
	return !symptoms_any(&program->pool);
}

#include "daemon/analysis/programs.h"

#include <vecmond/hash.h>

#include <errno.h>
#include <fnmatch.h>

/* A fault in brief workers outlasts the gap between one and the next. */
#define BETWEEN_WORKERS_NS (5 * NS_PER_S)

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

	if (!owner->executable || !process->knows_program)
		return id;
	id.content = hash_string(HASH_START, string_get(strings, owner->executable));
	id.content = hash_bytes(id.content, &key->script_hash, sizeof(key->script_hash));
	if (!process->has_key)
		id.content =
			hash_bytes(id.content, &key->arguments_hash, sizeof(key->arguments_hash));

	/* Workers may have names of their own. Those part them only where the settings do. */
	for (size_t i = 0; i < settings->silence_count; i++)
		id.content = hash_match(id.content, &settings->silences[i].match, owner->command);
	for (size_t i = 0; i < settings->override_count; i++)
		id.content = hash_match(id.content, &settings->overrides[i].match, owner->command);
	return id;
}

static bool same_owner(const struct program *program, struct program_id id)
{
	return program->id.uid == id.uid && program->id.place == id.place;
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

int program_place(struct program_list *programs, struct process *process, struct program_id id)
{
	struct program *own = process->program, *program = find(programs, process, id);

	if (!program && own && (is_alone(process) || (same_owner(own, id) && !own->id.content))) {
		program = own;
		program->id = id;
	} else if (!program) {
		if (!(program = calloc(1, sizeof(*program))))
			return own ? 0 : -ENOMEM;
		*program = (struct program){ .id = id, .pool.pooled = true };
		LIST_INSERT_HEAD(programs, program, link);
	}
	if (id.content || !program->command[0])
		memcpy(program->command, process->identity.command, sizeof(program->command));
	if (program == own)
		return 0;

	program_leave(process);
	process->program = program;
	process->contributed_kinds = 0;
	LIST_INSERT_HEAD(&program->processes, process, in_program);
	return 0;
}

void program_leave(struct process *process)
{
	struct program *program = MOVE(process->program);

	if (!program)
		return;
	LIST_REMOVE(process, in_program);
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (!process->gone && process->contributed_kinds >> kind & 1)
			program->contributors[kind]--;
	if (!LIST_EMPTY(&program->processes))
		return;
	LIST_REMOVE(program, link);
	symptoms_done(&program->pool);
	free(program);
}

bool program_add(struct process *process, const struct sample *sample, enum reach *ret_reach)
{
	struct program *program = process->program;
	const struct thresholds *thresholds = process->thresholds;

	process_rules_add(&process->rules, thresholds, sample);
	unsigned new_kinds =
		symptoms_add(&program->pool, thresholds, sample) & ~process->contributed_kinds;
	process->contributed_kinds |= new_kinds;
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		program->contributors[kind] += new_kinds >> kind & 1;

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
		    process->rules.slow.time.library || process_has_findings(process) ||
		    process->faulty_kinds)
			return false;
	return !symptoms_any(&program->pool);
}

static void recount(struct program *program, enum finding_kind kind)
{
	struct process *process;

	if (TAKE(program->contributors[kind], 0) > 0)
		LIST_FOREACH(process, &program->processes, in_program)
			process->contributed_kinds &= ~(1u << kind);
}

void program_forget(struct program *program, enum finding_kind kind)
{
	symptoms_forget(&program->pool, kind);
	recount(program, kind);
}

/* A finding stays with its process. Failing that, it takes one that can still be looked at. */
static bool speaks_better(const struct process *process, const struct process *other,
			  enum finding_kind kind)
{
	if (!other || !process->owner.executable != !other->owner.executable)
		return !other || process->owner.executable;
	if (process->gone != other->gone)
		return other->gone;
	return !other->findings[kind] &&
	       (process->findings[kind] || process->last_ns > other->last_ns);
}

static void diagnose_each(struct program *program, enum finding_kind kind, uint64_t now_ns,
			  struct program_diagnosis *ret)
{
	struct process *process;

	LIST_FOREACH(process, &program->processes, in_program) {
		struct diagnosis own;

		if (process->findings[kind])
			ret->holder = process;
		process->levels[kind] = LEVEL_NONE;
		if (!process_diagnose(process, kind, now_ns, &own))
			continue;
		process->levels[kind] = own.level;
		if (own.level == LEVEL_NONE) {
			ret->diagnosis.unobserved |= own.unobserved && process->findings[kind];
		} else if (own.level > ret->diagnosis.level ||
			   (own.level == ret->diagnosis.level &&
			    speaks_better(process, ret->speaker, kind))) {
			ret->diagnosis = own;
			ret->speaker = process;
		}
	}
}

/* Finds the processes whose own hits are like the pool's, and returns the best to speak for them.
 * NULL if all of them have ended, and no new one seems to be coming. */
static struct process *share_out(struct program *program, enum finding_kind kind,
				 const struct episode *pooled, uint64_t now_ns)
{
	uint64_t gap_ns = MAX(BETWEEN_WORKERS_NS, 3 * pooled->memory.longest_gap_ns);
	bool goes_on = now_ns < pooled->memory.last_hit_ns + gap_ns;
	struct process *process, *speaker = NULL;

	LIST_FOREACH(process, &program->processes, in_program) {
		const struct episode *own = symptoms_episode(&process->rules.symptoms, kind);

		if (!own || !process_is_known(process) || !episode_resembles(own, pooled))
			continue;
		goes_on |= !process->closed;
		process->levels[kind] = MAX(process->levels[kind], pooled->level);
		if (speaks_better(process, speaker, kind))
			speaker = process;
	}
	return goes_on ? speaker : NULL;
}

static void diagnose_pool(struct program *program, enum finding_kind kind, uint64_t now_ns,
			  struct program_diagnosis *ret)
{
	const struct thresholds *thresholds = LIST_FIRST(&program->processes)->thresholds;
	bool was_open = symptoms_episode(&program->pool, kind);
	struct diagnosis diagnosis;

	symptoms_diagnose(&program->pool, kind, thresholds, now_ns, &diagnosis);
	const struct episode *pooled = symptoms_episode(&program->pool, kind);
	if (!pooled) {
		ret->diagnosis.unobserved |= was_open && diagnosis.unobserved;
		return recount(program, kind);
	}
	if (program->contributors[kind] < 2 ||
	    diagnosis.level < MAX(ret->diagnosis.level, LEVEL_INFO))
		return;

	struct process *speaker = share_out(program, kind, pooled, now_ns);
	if (!speaker)
		return;
	ret->processes = program->contributors[kind];
	if (diagnosis.level == ret->diagnosis.level)
		return;
	ret->speaker = speaker;
	ret->diagnosis = diagnosis;
	ret->diagnosis.raw = blame_worst(&speaker->rules.symptoms.episodes[kind]->blame, 0);
}

void program_diagnose(struct program *program, enum finding_kind kind, uint64_t now_ns,
		      struct program_diagnosis *ret)
{
	*ret = (struct program_diagnosis){ 0 };
	diagnose_each(program, kind, now_ns, ret);
	diagnose_pool(program, kind, now_ns, ret);
}

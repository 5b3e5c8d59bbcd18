#include "daemon/analysis/label_sets.h"

#include <vecmond/array.h>
#include <vecmond/hash.h>
#include <vecmond/text.h>

#define OTHER "other"
#define IDLE_NS (900 * NS_PER_S)

/* One in so many slots is kept for established processes. */
#define KEPT_FOR_ESTABLISHED_PARTS 4

struct label_user {
	const struct owner *owner;
	struct label_hint *hint;
	bool established;
	uint64_t time_ns; /* Of its latest sample. */
};

static uint64_t hash_pair(const char *workload, const char *command)
{
	return hash_string(hash_string(HASH_START, workload), command);
}

static size_t index_of(const struct label_table *table, uint64_t hash)
{
	size_t i = 0;

	while (i < table->count && table->uses[i].hash != hash)
		i++;
	return i;
}

static bool has_room(const struct label_table *table, const struct owner *owner, bool established)
{
	size_t room = table->limit - MIN(table->count, table->limit);

	return (established || room > table->limit / KEPT_FOR_ESTABLISHED_PARTS) &&
	       shares_may_grow(&table->shares, holder_of(owner->uid, owner->workload), room);
}

static bool append(struct label_table *table, const struct owner *owner, const char *workload,
		   const char *command)
{
	size_t uses = table->count;
	struct label_use *use = ARRAY_APPEND(table->uses, uses);
	struct workload_record *record = use ? ARRAY_APPEND(table->records, table->count) : NULL;

	if (!record)
		return false;
	TEXT_COPY(record->workload, workload);
	TEXT_COPY(record->command, command);
	*use = (struct label_use){ .hash = hash_pair(workload, command),
				   .holder = holder_of(owner->uid, owner->workload) };
	shares_take(&table->shares, use->holder);
	return true;
}

void label_sets_configure(struct label_sets *sets, unsigned limit)
{
	for (struct label_table *table = sets->tables; table < sets->tables + LABEL_DEPTH_COUNT;
	     table++) {
		while (limit < table->limit && table->count > limit)
			shares_give_back(&table->shares, table->uses[--table->count].holder);
		table->limit = limit;
	}
}

static void find_slot(const struct label_table *table, const char *workload, const char *command,
		      struct label_slot *slot)
{
	if (!slot->hash)
		slot->hash = hash_pair(workload, command);
	if (slot->index >= table->count || table->uses[slot->index].hash != slot->hash)
		slot->index = index_of(table, slot->hash);
}

static struct workload_record *early_record(struct label_hint *hint)
{
	hint->early = hint->early ?: calloc(1, sizeof(*hint->early));
	return hint->early;
}

/* The record that takes a process's figures at this depth, or NULL if there is none. */
static struct workload_record *use(struct label_sets *sets, enum label_depth depth,
				   const struct label_user *user, bool *overflow)
{
	struct label_table *table = &sets->tables[depth];
	struct label_slot *slot = &user->hint->slots[depth];
	const char *workload = user->owner->workload;
	const char *command = depth == BY_COMMAND ? user->owner->command : "";

	if (!workload[0])
		return depth == BY_WORKLOAD ? early_record(user->hint) : NULL;
	find_slot(table, workload, command, slot);
	size_t index = slot->index;
	if (index == table->count && !has_room(table, user->owner, user->established)) {
		*overflow = true;
		workload = OTHER;
		command = depth == BY_COMMAND ? OTHER : "";
		index = index_of(table, hash_pair(workload, command));
	}
	if (index == table->count && !append(table, user->owner, workload, command))
		return NULL;
	table->uses[index].last_ns = MAX(table->uses[index].last_ns, user->time_ns);
	return &table->records[index];
}

bool label_sets_charge(struct label_sets *sets, const struct owner *owner, bool established,
		       struct label_hint *hint, const struct capture *capture,
		       const struct observation *seen)
{
	const struct label_user user = { owner, hint, established, capture->time_ns };
	bool overflow = false;

	for (enum label_depth depth = 0; depth < LABEL_DEPTH_COUNT; depth++) {
		struct workload_record *record = use(sets, depth, &user, &overflow);

		if (record)
			record->mix.ns[seen->class][seen->width] += capture->weight_ns;
	}
	return overflow;
}

void label_sets_add(struct label_sets *sets, const struct owner *owner, struct label_hint *hint,
		    const struct workload_record *figures, uint64_t sampled_ns)
{
	const struct label_user user = { owner, hint, true, sampled_ns };
	bool overflow;

	for (enum label_depth depth = 0; depth < LABEL_DEPTH_COUNT; depth++) {
		struct workload_record *record = use(sets, depth, &user, &overflow);

		if (!record)
			continue;
		mix_add(&record->mix, &figures->mix);
		record->flops.counted += figures->flops.counted;
		record->flops.estimated += figures->flops.estimated;
		for (enum reason reason = 0; reason < REASON_COUNT; reason++)
			record->improvable_ns[reason] += figures->improvable_ns[reason];
	}
}

void label_sets_rename(struct label_sets *sets, const struct owner *owner, struct label_hint *hint,
		       uint64_t sampled_ns)
{
	memset(hint->slots, 0, sizeof(hint->slots));
	if (!hint->early || !owner->workload[0])
		return;
	label_sets_add(sets, owner, hint, hint->early, sampled_ns);
	free(MOVE(hint->early));
}

void label_sets_expire(struct label_sets *sets, uint64_t now_ns)
{
	for (struct label_table *table = sets->tables; table < sets->tables + LABEL_DEPTH_COUNT;
	     table++)
		for (size_t i = table->count; i-- > 0;) {
			if (now_ns < table->uses[i].last_ns + IDLE_NS)
				continue;
			shares_give_back(&table->shares, table->uses[i].holder);
			table->count--;
			table->records[i] = table->records[table->count];
			table->uses[i] = table->uses[table->count];
		}
}

void label_sets_report(const struct label_sets *sets, struct snapshot *snapshot)
{
	snapshot->workloads = sets->tables[BY_COMMAND].records;
	snapshot->workload_count = sets->tables[BY_COMMAND].count;
	snapshot->plain_workloads = sets->tables[BY_WORKLOAD].records;
	snapshot->plain_workload_count = sets->tables[BY_WORKLOAD].count;
}

void label_sets_done(struct label_sets *sets)
{
	for (enum label_depth depth = 0; depth < LABEL_DEPTH_COUNT; depth++) {
		free(sets->tables[depth].records);
		free(sets->tables[depth].uses);
	}
}

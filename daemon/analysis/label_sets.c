#include "daemon/analysis/label_sets.h"

#include <vecmond/hash.h>
#include <vecmond/text.h>

#define OTHER "other"
#define IDLE_NS (900 * NS_PER_S)
#define GROWTH 8

static uint64_t hash_pair(const char *workload, const char *command)
{
	return hash_string(hash_string(HASH_START, workload), command);
}

static size_t index_of(const struct label_sets *sets, uint64_t hash)
{
	size_t i = 0;

	while (i < sets->count && sets->uses[i].hash != hash)
		i++;
	return i;
}

static bool holds_half(const struct label_sets *sets, const struct owner *owner)
{
	size_t held = 0;

	for (size_t i = 0; i < sets->count; i++)
		held += sets->uses[i].uid == owner->uid &&
			(owner->uid != 0 ||
			 strcmp(sets->records[i].workload, owner->workload) == 0);
	return held > sets->limit / 2;
}

static bool has_room(const struct label_sets *sets, const struct owner *owner, bool established)
{
	if (sets->count < sets->limit - sets->limit / 4)
		return true;
	return established &&
	       sets->count < sets->limit - (holds_half(sets, owner) ? sets->limit / 8 : 0);
}

static bool append(struct label_sets *sets, uint32_t uid, const char *workload, const char *command)
{
	if (sets->count % GROWTH == 0) {
		void *records =
			reallocarray(sets->records, sets->count + GROWTH, sizeof(*sets->records));
		if (!records)
			return false;
		sets->records = records;

		void *uses = reallocarray(sets->uses, sets->count + GROWTH, sizeof(*sets->uses));
		if (!uses)
			return false;
		sets->uses = uses;
	}

	struct workload_record *record = &sets->records[sets->count];
	*record = (struct workload_record){ 0 };
	TEXT_COPY(record->workload, workload);
	TEXT_COPY(record->command, command);
	sets->uses[sets->count++] =
		(struct label_use){ .hash = hash_pair(workload, command), .uid = uid };
	return true;
}

void label_sets_configure(struct label_sets *sets, unsigned limit, bool with_commands)
{
	if (with_commands != sets->with_commands)
		sets->count = 0;
	if (limit < sets->limit)
		sets->count = MIN(sets->count, limit);
	sets->limit = limit;
	sets->with_commands = with_commands;
}

struct mix *label_sets_find(struct label_sets *sets, const struct owner *owner, bool established,
			    uint64_t now_ns, struct label_hint *hint, bool *ret_overflow)
{
	const char *workload = owner->workload;
	const char *command = sets->with_commands ? owner->command : "";

	if (!hint->hash)
		hint->hash = hash_pair(workload, command);
	if (hint->index >= sets->count || sets->uses[hint->index].hash != hint->hash)
		hint->index = index_of(sets, hint->hash);

	size_t index = hint->index;
	*ret_overflow = index == sets->count && !has_room(sets, owner, established);
	if (*ret_overflow) {
		workload = OTHER;
		command = sets->with_commands ? OTHER : "";
		index = index_of(sets, hash_pair(workload, command));
	}
	if (index == sets->count && !append(sets, owner->uid, workload, command))
		return NULL;
	sets->uses[index].last_ns = now_ns;
	return &sets->records[index].mix;
}

void label_sets_expire(struct label_sets *sets, uint64_t now_ns)
{
	for (size_t i = sets->count; i-- > 0;) {
		if (now_ns < sets->uses[i].last_ns + IDLE_NS)
			continue;
		sets->count--;
		sets->records[i] = sets->records[sets->count];
		sets->uses[i] = sets->uses[sets->count];
	}
}

void label_sets_done(struct label_sets *sets)
{
	free(sets->records);
	free(sets->uses);
}

#include "daemon/resolver/runtimes/jit_index.h"

#include <vecmond/array.h>

#define INTERFACE_VERSION 1

#define CREDIT_NS (JIT_IMAGES_MAX * JIT_ENTRY_COST_NS)
#define SECTIONS_PER_COST 64 /* A long table of sections counts as several entries. */

/* A walk for new entries ends at one of this many newest that are known: some may have gone. */
#define LANDMARKS 8

/* As GDB's manual lays them out, for a 64-bit process. */
struct descriptor {
	uint32_t version, action;
	uint64_t relevant_entry, first_entry;
};

struct list_entry {
	uint64_t next, previous, image_address, image_size;
};

struct search {
	struct jit_index *index;
	const struct memory_reader *memory;
	uint64_t address;
	uint64_t sampled_ns;
	uint64_t now_ns;
};

static bool read_at(const struct search *search, uint64_t address, void *target, size_t size)
{
	return search->memory->read(search->memory->context, address, target, size);
}

void jit_index_add_list(struct jit_index *index, uint64_t descriptor)
{
	for (unsigned i = 0; i < index->list_count; i++)
		if (index->descriptors[i] == descriptor)
			return;
	if (index->list_count < JIT_LISTS_MAX)
		index->descriptors[index->list_count++] = descriptor;
	index->walked_ns = 0;
}

static uint64_t first_entry(const struct search *search, unsigned list)
{
	struct descriptor descriptor;

	if (!read_at(search, search->index->descriptors[list], &descriptor, sizeof(descriptor)))
		return 0;
	return descriptor.version == INTERFACE_VERSION ? descriptor.first_entry : 0;
}

/* An entry that was freed can look as it did, but its neighbour no longer leads to it. */
static bool is_listed(const struct search *search, const struct jit_entry *entry)
{
	struct list_entry own, previous;

	if (!read_at(search, entry->address, &own, sizeof(own)) ||
	    own.image_address != entry->image.address || own.image_size != entry->image.size)
		return false;
	if (!own.previous)
		return first_entry(search, entry->list) == entry->address;
	return read_at(search, own.previous, &previous, sizeof(previous)) &&
	       previous.next == entry->address;
}

/* Returns whether the entry describes the address. One that has gone is left with no code. */
static bool check(const struct search *search, struct jit_entry *entry)
{
	uint32_t checksum;

	if (entry->checked_ns >= search->sampled_ns)
		return true;
	if (!is_listed(search, entry)) {
		entry->image.code_end = 0;
		search->index->replaces_code = true;
		return false;
	}
	if (!jit_image_copy(search->memory, &entry->image, search->address, -1, &checksum))
		return false;
	/* Other code can come to have the very same addresses. */
	if (entry->checked_ns && checksum != entry->checksum) {
		entry->found_ns = search->now_ns;
		search->index->replaces_code = true;
	}
	entry->checksum = checksum;
	entry->checked_ns = search->now_ns;
	return true;
}

/* For a sample from before the entry was found, the search goes on: an older entry for the same
 * address would show that the code was replaced. */
static struct jit_entry *look_up(const struct search *search)
{
	struct jit_entry *found = NULL;

	for (size_t i = search->index->count; i-- > 0;) {
		struct jit_entry *entry = &search->index->entries[i];

		if (search->address < entry->image.code_start ||
		    search->address >= entry->image.code_end)
			continue;
		if (found)
			search->index->replaces_code |= !is_listed(search, entry);
		else if (check(search, entry))
			found = entry;
		if (found && found->found_ns <= search->sampled_ns)
			break;
	}
	return found;
}

static bool can_afford(const struct search *search, size_t entries)
{
	return search->index->busy_until_ns + entries * JIT_ENTRY_COST_NS <=
	       search->now_ns + CREDIT_NS;
}

static bool is_same(const struct jit_entry *a, const struct jit_entry *b)
{
	return a->address == b->address && memcmp(&a->image, &b->image, sizeof(a->image)) == 0;
}

static size_t find_landmarks(const struct jit_index *index, unsigned list,
			     struct jit_entry landmarks[LANDMARKS])
{
	size_t count = 0;

	for (size_t i = index->count; i-- > 0 && count < LANDMARKS;)
		if (index->entries[i].list == list && index->entries[i].image.code_end > 0)
			landmarks[count++] = index->entries[i];
	return count;
}

static void reverse(struct jit_entry entries[], size_t first, size_t end)
{
	for (; first + 1 < end; first++, end--) {
		struct jit_entry other = entries[first];

		entries[first] = entries[end - 1];
		entries[end - 1] = other;
	}
}

/* Adds a list's entries, from its start to the first that is known. */
static void walk(const struct search *search, unsigned list)
{
	struct jit_index *index = search->index;
	struct jit_entry landmarks[LANDMARKS];
	size_t landmark_count = find_landmarks(index, list, landmarks), first_new = index->count;
	struct list_entry listed = { .next = first_entry(search, list) };
	bool is_known = false;

	while (!is_known && listed.next && index->count < JIT_IMAGES_MAX && can_afford(search, 1)) {
		struct jit_entry entry = { listed.next, .found_ns = search->now_ns, .list = list };

		if (!read_at(search, entry.address, &listed, sizeof(listed)))
			break;
		entry.image = (struct jit_image){ listed.image_address, .size = listed.image_size };
		unsigned sections = jit_image_find_code(search->memory, &entry.image);
		index->busy_until_ns += (1 + sections / SECTIONS_PER_COST) * JIT_ENTRY_COST_NS;

		for (size_t i = 0; i < landmark_count; i++)
			is_known |= is_same(&landmarks[i], &entry);
		if (sections > 0 && !is_known && ARRAY_APPEND(index->entries, index->count))
			index->entries[index->count - 1] = entry;
	}
	reverse(index->entries, first_new, index->count);
}

static struct jit_entry *walk_and_look_up(const struct search *search)
{
	for (unsigned list = 0; list < search->index->list_count; list++)
		walk(search, list);
	return look_up(search);
}

/* New entries can hide behind one that has taken a known one's place, and a full index takes no
 * more. Only a new index finds those. It is built with half of the credit, if that is there. */
static bool should_start_again(const struct search *search)
{
	const struct jit_index *index = search->index;

	return (index->replaces_code || index->count == JIT_IMAGES_MAX) &&
	       can_afford(search, MAX(index->count, JIT_IMAGES_MAX / 2));
}

/* Entries that are still there keep their history, so that their samples stay named. */
static struct jit_entry *start_again(const struct search *search)
{
	struct jit_index *index = search->index;
	CLEANUP(freep) struct jit_entry *old = MOVE(index->entries);
	size_t old_count = index->count, next = 0;

	index->count = 0;
	for (unsigned list = 0; list < index->list_count; list++)
		walk(search, list);
	/* Both are in the order of the lists, so one pass pairs most. */
	for (size_t i = 0; i < old_count && next < index->count; i++)
		if (is_same(&old[i], &index->entries[next]))
			index->entries[next++] = old[i];
	return look_up(search);
}

const struct jit_entry *jit_index_find(struct jit_index *index, const struct memory_reader *memory,
				       uint64_t address, uint64_t sampled_ns, uint64_t now_ns)
{
	const struct search search = { index, memory, address, sampled_ns, now_ns };
	const struct jit_entry *entry = look_up(&search);

	/* A walk since the sample has seen all that there was to see. */
	if (!entry && index->list_count > 0 && index->walked_ns < sampled_ns) {
		index->walked_ns = now_ns;
		index->busy_until_ns = MAX(index->busy_until_ns, now_ns);
		entry = walk_and_look_up(&search);
		if (!entry && should_start_again(&search))
			entry = start_again(&search);
	}
	return entry && !(index->replaces_code && sampled_ns < entry->found_ns) ? entry : NULL;
}

void jit_index_done(struct jit_index *index)
{
	free(index->entries);
}

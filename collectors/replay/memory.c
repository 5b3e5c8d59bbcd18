#include "collectors/replay/memory.h"

#define NO_PAGE UINT64_MAX

void memory_open(struct memory *memory, const struct replay_memory *reader)
{
	memory->reader = *reader;
	memory->pages_read = 0;
	for (size_t slot = 0; slot < MEMORY_PAGES; slot++)
		memory->page_numbers[slot] = NO_PAGE;
}

/* perf's samples begin at the stack pointer. What a leaf function keeps below it is read now. */
static void fill_red_zone(struct memory *memory, uint64_t stack_pointer, uint64_t sampled_from)
{
	uint64_t start = stack_pointer - REPLAY_RED_ZONE_BYTES;
	uint64_t missing = sampled_from - start;

	if (missing == 0 || missing > REPLAY_RED_ZONE_BYTES)
		return;

	size_t at = start - memory->stack_start;

	memset(memory->stack_doubts + at, DOUBT_PROBABLE,
	       memory_read_process(memory, start, missing, memory->stack + at));
}

void memory_rewind(struct memory *memory, const struct replay_sample *sample,
		   uint64_t stack_pointer)
{
	const size_t below = MEMORY_STACK_BYTES / 2;
	size_t size = MIN(sample->stack_size, MEMORY_STACK_BYTES - below);
	uint64_t start = size ? sample->stack_start : stack_pointer - REPLAY_RED_ZONE_BYTES;

	memory->stack_start = start - below;
	memory->stack_size = below + size;
	memset(memory->stack_doubts, DOUBT_UNKNOWN, below);
	memset(memory->stack_doubts + below, 0, size);
	if (size)
		memcpy(memory->stack + below, sample->stack, size);
	fill_red_zone(memory, stack_pointer, start);

	if (TAKE(memory->has_words, false)) {
		memset(memory->words, 0, sizeof(memory->words));
		memset(memory->page_has_words, 0, sizeof(memory->page_has_words));
	}
}

/* A new page takes the place of the one that was read longest ago. */
static unsigned find_slot(struct memory *memory, uint64_t number)
{
	unsigned slot;

	for (slot = 0; slot < MIN(memory->pages_read, MEMORY_PAGES); slot++)
		if (memory->page_numbers[slot] == number)
			return slot;
	slot = memory->pages_read++ % MEMORY_PAGES;
	memory->page_numbers[slot] = number;
	memory->readable[slot] = memory->reader.read_page(
		memory->reader.context, number * REPLAY_PAGE_BYTES, memory->pages[slot]);
	return slot;
}

/* The process's bytes from an address to the end of its page, or NULL. */
static const uint8_t *process_bytes(struct memory *memory, uint64_t address)
{
	uint64_t number = address / REPLAY_PAGE_BYTES;
	uint8_t *slot = &memory->slot_of_page[page_hint(number)];

	if (memory->page_numbers[*slot] != number)
		*slot = find_slot(memory, number);
	return memory->readable[*slot] ? memory->pages[*slot] + address % REPLAY_PAGE_BYTES : NULL;
}

static size_t within_page(uint64_t address, size_t size)
{
	return MIN(size, REPLAY_PAGE_BYTES - address % REPLAY_PAGE_BYTES);
}

size_t memory_read_process(struct memory *memory, uint64_t address, size_t size, uint8_t *bytes)
{
	size_t done = 0;

	while (done < size) {
		const uint8_t *source = process_bytes(memory, address + done);
		size_t part = within_page(address + done, size - done);

		if (!source)
			break;
		memcpy(bytes + done, source, part);
		done += part;
	}
	return done;
}

static struct stored_word *word_slot(struct memory *memory, uint64_t address)
{
	return &memory->words[(address / 8 ^ address >> 14) % MEMORY_WORDS];
}

/* These two take bytes that lie in one aligned word. */
static void read_in_word(struct memory *memory, uint64_t address, size_t size, uint8_t *bytes,
			 uint8_t *doubts)
{
	const struct stored_word *word = word_slot(memory, address);
	unsigned first = address % 8;
	unsigned wanted = (1U << size) - 1;
	unsigned stored = word->number == address / 8 + 1 ? word->stored >> first & wanted : 0;
	const uint8_t *source = stored == wanted ? NULL : process_bytes(memory, address);

	for (size_t i = 0; i < size; i++) {
		if (stored >> i & 1) {
			bytes[i] = word->bytes[first + i];
			doubts[i] = word->doubts[first + i] | DOUBT_PROBABLE;
		} else {
			bytes[i] = source ? source[i] : 0;
			doubts[i] = source ? DOUBT_PROBABLE : DOUBT_UNKNOWN;
		}
	}
}

static void write_in_word(struct memory *memory, uint64_t address, size_t size,
			  const uint8_t *bytes, const uint8_t *doubts)
{
	struct stored_word *word = word_slot(memory, address);
	unsigned first = address % 8;

	if (word->number != address / 8 + 1)
		*word = (struct stored_word){ .number = address / 8 + 1 };
	for (size_t i = 0; i < size; i++) {
		word->bytes[first + i] = bytes[i];
		word->doubts[first + i] = doubts[i];
	}
	word->stored |= ((1U << size) - 1) << first;
	memory->page_has_words[page_hint(address / REPLAY_PAGE_BYTES)] = true;
	memory->has_words = true;
}

/* How many bytes from an address lie in the same layer: the stack, or one word outside it. */
static size_t piece_size(const struct memory *memory, uint64_t address, size_t size)
{
	if (memory_in_stack(memory, address, 1))
		return MIN(size, memory->stack_start + memory->stack_size - address);
	return MIN(size, 8 - address % 8);
}

static bool is_in_untouched_page(const struct memory *memory, uint64_t address, size_t size)
{
	return within_page(address, size) == size && !memory_in_stack(memory, address, 1) &&
	       !memory->page_has_words[page_hint(address / REPLAY_PAGE_BYTES)];
}

void memory_read(struct memory *memory, uint64_t address, size_t size, uint8_t *bytes,
		 uint8_t *doubts)
{
	const uint8_t *source;

	if (is_in_untouched_page(memory, address, size) &&
	    (source = process_bytes(memory, address))) {
		memcpy(bytes, source, size);
		memset(doubts, DOUBT_PROBABLE, size);
		return;
	}
	for (size_t done = 0, part; done < size; done += part) {
		uint64_t offset = address + done - memory->stack_start;

		part = piece_size(memory, address + done, size - done);
		if (offset < memory->stack_size) {
			memcpy(bytes + done, memory->stack + offset, part);
			memcpy(doubts + done, memory->stack_doubts + offset, part);
		} else {
			read_in_word(memory, address + done, part, bytes + done, doubts + done);
		}
	}
}

void memory_write(struct memory *memory, uint64_t address, size_t size, const uint8_t *bytes,
		  const uint8_t *doubts)
{
	for (size_t done = 0, part; done < size; done += part) {
		uint64_t offset = address + done - memory->stack_start;

		part = piece_size(memory, address + done, size - done);
		if (offset < memory->stack_size) {
			memcpy(memory->stack + offset, bytes + done, part);
			memcpy(memory->stack_doubts + offset, doubts + done, part);
		} else {
			write_in_word(memory, address + done, part, bytes + done, doubts + done);
		}
	}
}

struct value memory_load_slowly(struct memory *memory, uint64_t address, unsigned size)
{
	uint8_t bytes[8] = { 0 };
	uint8_t doubts[8] = { 0 };

	memory_read(memory, address, size, bytes, doubts);
	return (struct value){ read_word(bytes), doubts_fold(read_word(doubts)) };
}

void memory_forget_stack(struct memory *memory, uint64_t address, uint64_t size, uint8_t doubt)
{
	uint64_t offset = address - memory->stack_start;
	uint64_t before = memory->stack_start - address;

	if (offset < memory->stack_size)
		memset(memory->stack_doubts + offset, doubt,
		       MIN(size, memory->stack_size - offset));
	else if (before < size)
		memset(memory->stack_doubts, doubt, MIN(size - before, memory->stack_size));
}

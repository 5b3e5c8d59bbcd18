/* The memory that a replay sees, in three layers of fixed size:
 *
 * - The stack around the sample's stack pointer, which is exact.
 * - The last words that the replay has stored elsewhere. An older one may be pushed out.
 * - Pages of the process, read when a load first needs them, and so only probable. */
#pragma once

#include "collectors/replay/doubt.h"

#include <vecmond/replay.h>

#include <string.h>

#define MEMORY_STACK_BYTES (32 << 10) /* Half for the sample, half for frames still to come. */
#define MEMORY_PAGES 80
#define MEMORY_HINTS 1024
#define MEMORY_WORDS 2048

struct stored_word {
	uint64_t number; /* Its address over 8, plus 1. 0 in an empty slot. */
	uint8_t bytes[8];
	uint8_t doubts[8];
	uint8_t stored; /* A bit for each byte. */
};

struct memory {
	struct replay_memory reader;
	uint32_t pages_read;

	uint64_t stack_start;
	uint64_t stack_size;

	bool has_words;
	bool page_has_words[MEMORY_HINTS];  /* By page_hint(), so several pages share one. */
	uint8_t slot_of_page[MEMORY_HINTS]; /* Likewise: where such a page was last found. */
	uint64_t page_numbers[MEMORY_PAGES];
	bool readable[MEMORY_PAGES];

	/* Each has room for an 8-byte access at its last byte. */
	uint8_t stack[MEMORY_STACK_BYTES + 8];
	uint8_t stack_doubts[MEMORY_STACK_BYTES + 8];
	struct stored_word words[MEMORY_WORDS];
	uint8_t pages[MEMORY_PAGES][REPLAY_PAGE_BYTES];
};

/* Forgets every page. */
void memory_open(struct memory *memory, const struct replay_memory *reader);

/* Forgets every store, and takes the sample's stack. */
void memory_rewind(struct memory *memory, const struct replay_sample *sample,
		   uint64_t stack_pointer);

/* Copies bytes as the process has them. Returns how many bytes could be read. */
size_t memory_read_process(struct memory *memory, uint64_t address, size_t size, uint8_t *bytes);

void memory_read(struct memory *memory, uint64_t address, size_t size, uint8_t *bytes,
		 uint8_t *doubts);
void memory_write(struct memory *memory, uint64_t address, size_t size, const uint8_t *bytes,
		  const uint8_t *doubts);

/* For stores whose values are not worked out. Only the stack takes note: elsewhere, a page that
 * is read later is likely to hold what was stored. */
void memory_forget_stack(struct memory *memory, uint64_t address, uint64_t size, uint8_t doubt);

struct value memory_load_slowly(struct memory *memory, uint64_t address, unsigned size);

static inline unsigned page_hint(uint64_t number)
{
	return (number ^ number >> 10) % MEMORY_HINTS;
}

static inline bool memory_in_stack(const struct memory *memory, uint64_t address, uint64_t size)
{
	uint64_t offset = address - memory->stack_start;

	return offset < memory->stack_size && offset + size <= memory->stack_size;
}

static inline uint64_t read_word(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

/* These take 1 to 8 bytes. */
static inline struct value memory_load_stack(const struct memory *memory, uint64_t address,
					     unsigned size)
{
	uint64_t at = address - memory->stack_start;
	uint64_t mask = size_mask(size);

	return (struct value){ read_word(memory->stack + at) & mask,
			       doubts_fold(read_word(memory->stack_doubts + at) & mask) };
}

ALWAYS_INLINE struct value memory_load(struct memory *memory, uint64_t address, unsigned size)
{
	if (memory_in_stack(memory, address, size))
		return memory_load_stack(memory, address, size);

	uint64_t number = address / REPLAY_PAGE_BYTES;
	uint64_t offset = address % REPLAY_PAGE_BYTES;
	unsigned hint = page_hint(number);
	unsigned slot = memory->slot_of_page[hint];

	if (memory->page_numbers[slot] != number || !memory->readable[slot] ||
	    memory->page_has_words[hint] || offset > REPLAY_PAGE_BYTES - 8)
		return memory_load_slowly(memory, address, size);
	return (struct value){ read_word(memory->pages[slot] + offset) & size_mask(size),
			       DOUBT_PROBABLE };
}

static inline void memory_store(struct memory *memory, uint64_t address, unsigned size,
				struct value value)
{
	uint64_t doubts = doubt_spread(value.doubt);

	if (size == 8 && memory_in_stack(memory, address, size)) {
		memcpy(memory->stack + (address - memory->stack_start), &value.bits, 8);
		memcpy(memory->stack_doubts + (address - memory->stack_start), &doubts, 8);
	} else {
		memory_write(memory, address, size, (uint8_t *)&value.bits, (uint8_t *)&doubts);
	}
}

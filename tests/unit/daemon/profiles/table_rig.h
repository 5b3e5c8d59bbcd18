/* A table of time that is filled from a list of made-up functions, with a resolver that knows them.
 */
#pragma once

#include "daemon/profiles/function_names.h"
#include "tests/unit/unit.h"

#define BIT(trait) (1U << CODE_##trait)
#define SSE2 (BIT(128) | BIT(SSE))
#define FMA256 (BIT(256) | BIT(FUSED))

#define FUNCTION_BYTES 0x200
#define SAMPLE_NS (250 * NS_PER_MS)

/* A function, which is the kernel if it has no file. Two rows in a row with the same symbol are
 * one function. The others lie side by side. A file is installed, unless its name begins with
 * "own". */
struct work {
	const char *file;
	const char *symbol;
	unsigned traits;
	unsigned samples;
};

extern struct function_times times;
extern struct string_table strings;
extern enum mapping_type mapping; /* What the captures say. */
extern uint64_t load_address;

/* Takes one sample at this offset of a row's file. */
void table_sample(const struct work *work, uint64_t offset);

/* Asks and answers until all is named. */
void table_name(const struct work work[]);

void table_clear(void);

/* Starts afresh, and runs each row in turn. */
void table_fill(const struct work work[], size_t count);

#define TABLE_FILL(...)                                                                            \
	table_fill((const struct work[]){ __VA_ARGS__ },                                           \
		   ARRAY_LEN(((const struct work[]){ __VA_ARGS__ })))

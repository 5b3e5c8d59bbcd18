/* Reads what vecmond needs of an ELF file. The file is untrusted, so outside tests only the
 * symbolizer process calls this. Offsets are in the file. */
#pragma once

#include "daemon/symbolizer/protocol.h"

#include <gelf.h>

void elf_read_identity(Elf *elf, struct elf_identity *ret);

/* Whether debug is the debug file of the file with this identity. */
bool elf_is_debug_file(Elf *debug, const struct elf_identity *identity);

/* Gives UINT64_MAX for an offset that is not loaded. */
uint64_t elf_address_of(Elf *elf, uint64_t offset);

struct elf_function {
	uint64_t address;
	const char *name; /* NULL, not a neighbour's, if no symbol holds the address. */
	uint64_t start;	  /* The nearest addresses at which a function starts or ends. */
	uint64_t end;
};

/* Where the functions of a long symbol table are. It holds no part of the file, so it can be kept
 * after that is closed. Release it with free(). */
struct symbol_index;

/* Finds the functions that hold addresses of elf in the tables of `symbols`, which is elf or its
 * debug file and owns the names. *index starts as NULL, and belongs with `symbols`. */
void elf_find_functions(Elf *elf, Elf *symbols, struct symbol_index **index,
			struct elf_function functions[], size_t count);

/* The nearest address after this one at which the index of the unwind data has a function start,
 * or 0 if there is no index. */
uint64_t elf_next_unwind_entry(Elf *elf, uint64_t address);

/* Gives what struct symbolizer_reply describes, for each that it finds. */
void elf_find_variables(Elf *elf, const struct wanted_variable wanted[], size_t count,
			uint64_t ret[]);

/* Finds a constructor that switches subnormals off, which is what linking with -ffast-math adds. */
bool elf_find_fast_math(Elf *elf, uint64_t *ret_offset);

/* Reads what vecmond needs of an ELF file. The file is untrusted, so outside tests only the
 * symbolizer process calls this. Offsets are in the file. */
#pragma once

#include "daemon/symbolizer/protocol.h"

#include <gelf.h>

DEFINE_CLEANUP(Elf *, elf_end)

void elf_read_identity(Elf *elf, struct elf_identity *ret);

/* Whether debug is the debug file of the file with this identity. */
bool elf_is_debug_file(Elf *debug, const struct elf_identity *identity);

/* Finds the functions that hold a request's offsets of elf, in one pass over the tables of
 * `symbols`, which is elf or its debug file and owns the names. Gives NULL, not a neighbour. */
void elf_find_functions(Elf *elf, Elf *symbols, const struct symbolizer_request *request,
			const char *names[]);

/* Finds a constructor that switches subnormals off, which is what linking with -ffast-math adds. */
bool elf_find_fast_math(Elf *elf, uint64_t *ret_offset);

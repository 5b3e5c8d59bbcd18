/* Reads what vecmond needs of an ELF file. The file is untrusted, so outside tests only the
 * symbolizer process calls this. Offsets are in the file. */
#pragma once

#include <vecmond/base.h>

#include <gelf.h>

DEFINE_CLEANUP(Elf *, elf_end)

#define BUILD_ID_SIZE 129 /* In hexadecimal. */

/* How to find and recognize a file's separate debug file. Strings are empty where it has none. */
struct elf_identity {
	char build_id[BUILD_ID_SIZE];
	char debug_link[256];
	uint32_t debug_crc;
};

void elf_read_identity(Elf *elf, struct elf_identity *ret);

/* Whether debug is the debug file of the file with this identity. */
bool elf_is_debug_file(Elf *debug, const struct elf_identity *identity);

/* Returns the name of the function that holds an offset of elf, from the tables of `symbols`, which
 * is elf or its debug file and owns the name. Returns NULL rather than that of a neighbour. */
const char *elf_find_function(Elf *elf, Elf *symbols, uint64_t offset);

/* Finds a constructor that switches subnormals off, which is what linking with -ffast-math adds. */
bool elf_find_fast_math(Elf *elf, uint64_t *ret_offset);

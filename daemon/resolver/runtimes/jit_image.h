/* One image of GDB's JIT interface: an ELF file in a process's memory, with the symbols and debug
 * data of some code that was compiled at run time.
 *
 * The symbolizer parses an image, and must not be shown the program's data, which an image can
 * hold too. So this reads the table of sections, and nothing in them, to tell where the code is
 * and what to leave out of the symbolizer's copy. The image may hold anything, and may change. */
#pragma once

#include "daemon/resolver/runtimes/memory_reader.h"

#define JIT_SECTIONS_MAX 512
#define JIT_COPY_BYTES_MAX (8 << 20)

struct jit_image {
	uint64_t address; /* Of the image itself. */
	uint64_t size;
	uint64_t code_start; /* The span of all its sections of code. */
	uint64_t code_end;
};

/* Sets the span of an image whose address and size are given. Returns the number of its sections,
 * or 0 if it is no image or has no code. */
unsigned jit_image_find_code(const struct memory_reader *memory, struct jit_image *image);

/* Reads all that the symbolizer may see, and writes it to fd at the same offsets unless that is
 * negative. The checksum covers the same bytes. Returns false if the image has no code at the
 * address, has more than JIT_COPY_BYTES_MAX to copy, or cannot be read. */
bool jit_image_copy(const struct memory_reader *memory, const struct jit_image *image,
		    uint64_t address, int fd, uint32_t *ret_checksum);

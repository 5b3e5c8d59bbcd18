/* The smallest JIT compiler that has GDB's interface: it describes one function in each image. */
#pragma once

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

#define TOY_SECRET "the program's own data"

struct toy_entry {
	struct toy_entry *next, *previous;
	const void *image;
	uint64_t size;
};

struct toy_descriptor {
	uint32_t version, action;
	struct toy_entry *relevant, *first;
};

extern struct toy_descriptor __jit_debug_descriptor;

struct toy_function {
	struct toy_entry entry;
	struct toy_image {
		Elf64_Ehdr header;
		Elf64_Shdr sections[5];
		Elf64_Sym symbols[2];
		char names[96];
		char data[sizeof(TOY_SECRET)];
	} image;
};

/* Describes the code, and puts it first in the list. */
void toy_register(struct toy_function *function, const char *name, const void *code, size_t size);

/* Takes it out of the list, and leaves its memory as it was. */
void toy_unregister(struct toy_function *function);

#include "tests/fakes/toy_jit.h"

#include <stdio.h>
#include <string.h>

enum { TEXT = 1, DATA, SYMBOLS, NAMES, SECTION_COUNT };

/* The descriptor is known by its size too. AddressSanitizer pads no variable in such a section. */
#define UNPADDED __attribute__((section("toy_jit")))

struct toy_descriptor __jit_debug_descriptor UNPADDED = { .version = 1 };

#define PART(field)                                                                                \
	.sh_offset = offsetof(struct toy_image, field),                                            \
	.sh_size = sizeof(((struct toy_image *)0)->field)

static void describe(struct toy_image *image, const char *name, const void *code, size_t size)
{
	*image = (struct toy_image){
		.header = { { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
			    ET_REL,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct toy_image, sections),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = SECTION_COUNT,
			    .e_shstrndx = NAMES },
		.sections = {
			[TEXT] = { 0, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, (uintptr_t)code,
				   .sh_size = size },
			[DATA] = { 0, SHT_PROGBITS, SHF_ALLOC, PART(data) },
			[SYMBOLS] = { 0, SHT_SYMTAB, PART(symbols), .sh_link = NAMES,
				      .sh_entsize = sizeof(Elf64_Sym) },
			[NAMES] = { 0, SHT_STRTAB, PART(names) },
		},
		.symbols[1] = { 1, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, TEXT, 0, size },
		.data = TOY_SECRET,
	};
	snprintf(image->names + 1, sizeof(image->names) - 1, "%s", name);
}

void toy_register(struct toy_function *function, const char *name, const void *code, size_t size)
{
	struct toy_entry *entry = &function->entry;

	describe(&function->image, name, code, size);
	*entry = (struct toy_entry){ __jit_debug_descriptor.first, NULL, &function->image,
				     sizeof(function->image) };
	if (entry->next)
		entry->next->previous = entry;
	__atomic_store_n(&__jit_debug_descriptor.first, entry, __ATOMIC_RELEASE);
}

void toy_unregister(struct toy_function *function)
{
	struct toy_entry *entry = &function->entry;

	if (entry->next)
		entry->next->previous = entry->previous;
	if (entry->previous)
		entry->previous->next = entry->next;
	else
		__jit_debug_descriptor.first = entry->next;
}

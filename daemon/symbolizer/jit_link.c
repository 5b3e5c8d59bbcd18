#include "daemon/symbolizer/jit_link.h"

#include <vecmond/base.h>

#include <string.h>

/* All that compilers use in debug and unwind data. */
static const struct relocation_type {
	uint16_t machine;
	uint16_t number;
	uint8_t bytes;
	bool relative;
} types[] = {
	{ EM_X86_64, R_X86_64_64, 8, false },	   { EM_X86_64, R_X86_64_32, 4, false },
	{ EM_X86_64, R_X86_64_PC64, 8, true },	   { EM_X86_64, R_X86_64_PC32, 4, true },
	{ EM_AARCH64, R_AARCH64_ABS64, 8, false }, { EM_AARCH64, R_AARCH64_ABS32, 4, false },
	{ EM_AARCH64, R_AARCH64_PREL64, 8, true }, { EM_AARCH64, R_AARCH64_PREL32, 4, true },
};

static const struct relocation_type *type_of(unsigned machine, uint64_t number)
{
	for (size_t i = 0; i < ARRAY_LEN(types); i++)
		if (types[i].machine == machine && types[i].number == number)
			return &types[i];
	return NULL;
}

/* Debug data refers to its own sections by offsets, even if the compiler has loaded them. */
static uint64_t address_of(Elf *elf, size_t section)
{
	GElf_Shdr header;

	if (section >= SHN_LORESERVE || !gelf_getshdr(elf_getscn(elf, section), &header))
		return 0;
	return header.sh_flags & SHF_ALLOC ? header.sh_addr : 0;
}

static void place_symbols(Elf *elf, Elf_Data *symbols)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		symbol.st_value += address_of(elf, symbol.st_shndx);
		gelf_update_sym(symbols, i, &symbol);
	}
}

static void relocate(Elf *elf, unsigned machine, Elf_Data *relocations, const GElf_Shdr *header)
{
	Elf_Data *symbols = elf_getdata(elf_getscn(elf, header->sh_link), NULL);
	Elf_Data *target = elf_getdata(elf_getscn(elf, header->sh_info), NULL);
	GElf_Rela entry;
	GElf_Sym symbol;

	for (int i = 0; target && target->d_buf && gelf_getrela(relocations, i, &entry); i++) {
		const struct relocation_type *type = type_of(machine, GELF_R_TYPE(entry.r_info));

		if (!type || entry.r_offset > target->d_size ||
		    type->bytes > target->d_size - entry.r_offset ||
		    !gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
			continue;

		uint64_t place = address_of(elf, header->sh_info) + entry.r_offset;
		uint64_t value = htole64(symbol.st_value + (uint64_t)entry.r_addend -
					 (type->relative ? place : 0));
		memcpy((char *)target->d_buf + entry.r_offset, &value, type->bytes);
	}
}

void jit_link(Elf *elf)
{
	GElf_Ehdr file;
	GElf_Shdr header;

	if (!gelf_getehdr(elf, &file) || file.e_type != ET_REL)
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB)
			place_symbols(elf, elf_getdata(section, NULL));
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
			relocate(elf, file.e_machine, elf_getdata(section, NULL), &header);
}

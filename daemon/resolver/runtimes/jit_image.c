#include "daemon/resolver/runtimes/jit_image.h"

#include <elf.h>
#include <string.h>
#include <zlib.h>

#define IMAGE_BYTES_MAX (1 << 30)
#define CHUNK_BYTES (16 << 10)
#define UNWIND_SECTION ".eh_frame"
#define DEBUG_PREFIX ".debug_"

struct section_table {
	Elf64_Ehdr header;
	Elf64_Shdr sections[JIT_SECTIONS_MAX];
};

struct copy {
	const struct memory_reader *memory;
	const struct jit_image *image;
	int fd;
	uint64_t bytes;
	uint32_t checksum;
};

static bool read_part(const struct memory_reader *memory, const struct jit_image *image,
		      uint64_t offset, void *target, size_t size)
{
	return offset <= image->size && size <= image->size - offset &&
	       memory->read(memory->context, image->address + offset, target, size);
}

static bool read_table(const struct memory_reader *memory, const struct jit_image *image,
		       struct section_table *table)
{
	const Elf64_Ehdr *header = &table->header;

	return image->size <= IMAGE_BYTES_MAX &&
	       read_part(memory, image, 0, &table->header, sizeof(table->header)) &&
	       memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 &&
	       header->e_shentsize == sizeof(Elf64_Shdr) && header->e_shnum <= JIT_SECTIONS_MAX &&
	       header->e_shstrndx < header->e_shnum &&
	       read_part(memory, image, header->e_shoff, table->sections,
			 header->e_shnum * sizeof(Elf64_Shdr));
}

/* The compiler has written into the table where it loaded each section. */
static bool is_loaded_code(const Elf64_Shdr *section)
{
	return section->sh_flags & SHF_EXECINSTR && section->sh_addr > 0 &&
	       section->sh_addr + section->sh_size > section->sh_addr;
}

unsigned jit_image_find_code(const struct memory_reader *memory, struct jit_image *image)
{
	struct section_table table;

	if (!read_table(memory, image, &table))
		return 0;
	image->code_start = UINT64_MAX;
	image->code_end = 0;
	for (const Elf64_Shdr *section = table.sections;
	     section < table.sections + table.header.e_shnum; section++)
		if (is_loaded_code(section)) {
			image->code_start = MIN(image->code_start, section->sh_addr);
			image->code_end = MAX(image->code_end, section->sh_addr + section->sh_size);
		}
	return image->code_end > 0 ? table.header.e_shnum : 0;
}

static bool has_code_at(const struct section_table *table, uint64_t address)
{
	for (const Elf64_Shdr *section = table->sections;
	     section < table->sections + table->header.e_shnum; section++)
		if (is_loaded_code(section) && address - section->sh_addr < section->sh_size)
			return true;
	return false;
}

static bool describes_code(const struct copy *copy, const struct section_table *table,
			   const Elf64_Shdr *section)
{
	uint64_t name_at = table->sections[table->header.e_shstrndx].sh_offset + section->sh_name;
	char name[sizeof(UNWIND_SECTION)];

	return read_part(copy->memory, copy->image, name_at, name, sizeof(name)) &&
	       (memcmp(name, UNWIND_SECTION, sizeof(name)) == 0 ||
		memcmp(name, DEBUG_PREFIX, strlen(DEBUG_PREFIX)) == 0);
}

/* Symbols and their names, debug and unwind data, and the relocations of those. */
static bool is_for_symbolizer(const struct copy *copy, const struct section_table *table,
			      const Elf64_Shdr *section)
{
	if (section->sh_type == SHT_SYMTAB || section->sh_type == SHT_STRTAB)
		return true;
	if (section->sh_type == SHT_RELA && section->sh_info < table->header.e_shnum)
		section = &table->sections[section->sh_info];
	return section->sh_type != SHT_NOBITS && describes_code(copy, table, section);
}

static bool put(struct copy *copy, uint64_t offset, const void *bytes, size_t size)
{
	copy->checksum = (uint32_t)crc32_z(copy->checksum, bytes, size);
	return copy->fd < 0 || pwrite(copy->fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool copy_section(struct copy *copy, const Elf64_Shdr *section)
{
	uint8_t chunk[CHUNK_BYTES];

	if (section->sh_size > JIT_COPY_BYTES_MAX - copy->bytes)
		return false;
	copy->bytes += section->sh_size;
	for (uint64_t done = 0; done < section->sh_size; done += sizeof(chunk)) {
		size_t size = MIN(sizeof(chunk), section->sh_size - done);

		if (!read_part(copy->memory, copy->image, section->sh_offset + done, chunk, size) ||
		    !put(copy, section->sh_offset + done, chunk, size))
			return false;
	}
	return true;
}

bool jit_image_copy(const struct memory_reader *memory, const struct jit_image *image,
		    uint64_t address, int fd, uint32_t *ret_checksum)
{
	struct copy copy = { .memory = memory, .image = image, .fd = fd };
	struct section_table table;

	if (!read_table(memory, image, &table) || !has_code_at(&table, address) ||
	    (fd >= 0 && ftruncate(fd, (off_t)image->size) < 0))
		return false;
	for (const Elf64_Shdr *section = table.sections;
	     section < table.sections + table.header.e_shnum; section++)
		if (is_for_symbolizer(&copy, &table, section) && !copy_section(&copy, section))
			return false;
	if (!put(&copy, 0, &table.header, sizeof(table.header)) ||
	    !put(&copy, table.header.e_shoff, table.sections,
		 table.header.e_shnum * sizeof(Elf64_Shdr)))
		return false;
	*ret_checksum = copy.checksum;
	return true;
}

#include "daemon/symbolizer/elf_file.h"

#include <string.h>
#include <zlib.h>

#define CONSTRUCTOR_BYTES 48 /* Of a constructor's start, where fast-math code would be. */

/* A pass over the half million symbols of a library such as PyTorch's takes milliseconds, and a
 * profile keeps asking about new functions. So a long table gets an index by address. */
#define INDEXED_SYMBOLS_MIN 10000
#define INDEXED_SYMBOLS_MAX (2 << 20)
#define BUCKET_COUNT 32768
#define BUCKET_BYTES 4096
#define BUCKETS_SEARCHED 16 /* A function that starts further back is left to a whole pass. */

/* Chains of the numbers of the symbols that start in each bucket. Symbol 0 ends a chain. */
struct symbol_index {
	uint32_t first[BUCKET_COUNT];
	uint32_t next[];
};

struct section {
	Elf_Scn *handle;
	GElf_Shdr header;
	Elf_Data *data;
	const Elf_Data *strings; /* Of a symbol table. */
	int next_segment;
};

enum direction { OFFSET_TO_ADDRESS, ADDRESS_TO_OFFSET };

static bool translate(Elf *elf, enum direction direction, uint64_t value, uint64_t *ret)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uint64_t from = direction == OFFSET_TO_ADDRESS ? segment.p_offset : segment.p_vaddr;
		uint64_t to = direction == OFFSET_TO_ADDRESS ? segment.p_vaddr : segment.p_offset;

		if (segment.p_type == PT_LOAD && value - from < segment.p_filesz) {
			*ret = value - from + to;
			return true;
		}
	}
	return false;
}

static Elf_Data *data_at(Elf *elf, uint64_t address, uint64_t size, Elf_Type type)
{
	uint64_t offset;

	return size > 0 && translate(elf, ADDRESS_TO_OFFSET, address, &offset)
		       ? elf_getdata_rawchunk(elf, (int64_t)offset, size, type)
		       : NULL;
}

static uint64_t dynamic_value(Elf_Data *dynamic, GElf_Sxword tag)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(dynamic, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

/* Nothing gives the size of the symbol table, but the loader's other tables follow it. */
static uint64_t dynamic_symbols_size(Elf_Data *dynamic, uint64_t address)
{
	static const GElf_Sxword followers[] = { DT_STRTAB, DT_VERSYM, DT_HASH, DT_GNU_HASH };
	uint64_t size = UINT64_MAX;

	for (size_t i = 0; i < ARRAY_LEN(followers); i++)
		size = MIN(size, dynamic_value(dynamic, followers[i]) - address);
	return size;
}

static void find_dynamic_table(Elf *elf, Elf_Data *dynamic, GElf_Word type, struct section *section)
{
	GElf_Shdr *header = &section->header;

	if (type == SHT_DYNSYM) {
		uint64_t address = dynamic_value(dynamic, DT_SYMTAB);

		section->data =
			data_at(elf, address, dynamic_symbols_size(dynamic, address), ELF_T_SYM);
		section->strings = data_at(elf, dynamic_value(dynamic, DT_STRTAB),
					   dynamic_value(dynamic, DT_STRSZ), ELF_T_BYTE);
	} else if (type == SHT_INIT_ARRAY) {
		header->sh_addr = dynamic_value(dynamic, DT_INIT_ARRAY);
		header->sh_size = dynamic_value(dynamic, DT_INIT_ARRAYSZ);
		section->data = data_at(elf, header->sh_addr, header->sh_size, ELF_T_BYTE);
	} else if (type == SHT_RELA) {
		section->data = data_at(elf, dynamic_value(dynamic, DT_RELA),
					dynamic_value(dynamic, DT_RELASZ), ELF_T_RELA);
	}
}

/* A file without sections, such as one rebuilt from memory, still has what the loader needs. */
static bool next_in_segments(Elf *elf, GElf_Word type, struct section *section)
{
	GElf_Phdr segment;

	section->data = NULL;
	while (!section->data && gelf_getphdr(elf, section->next_segment++, &segment))
		if (segment.p_type == PT_NOTE && type == SHT_NOTE)
			section->data = data_at(elf, segment.p_vaddr, segment.p_filesz,
						segment.p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
		else if (segment.p_type == PT_DYNAMIC)
			find_dynamic_table(
				elf, data_at(elf, segment.p_vaddr, segment.p_filesz, ELF_T_DYN),
				type, section);
	return section->data;
}

/* The names of the sections are in no segment, even where their headers happen to be. */
static bool has_sections(Elf *elf)
{
	size_t names = 0;

	return elf_getshdrstrndx(elf, &names) == 0 && elf_strptr(elf, names, 1);
}

/* Moves to the next section of a type, from a zeroed struct to the first. */
static bool next_section(Elf *elf, GElf_Word type, struct section *section)
{
	if (!has_sections(elf))
		return next_in_segments(elf, type, section);
	while ((section->handle = elf_nextscn(elf, section->handle)))
		if (gelf_getshdr(section->handle, &section->header) &&
		    section->header.sh_type == type &&
		    (section->data = elf_getdata(section->handle, NULL)) && section->data->d_buf)
			return true;
	return false;
}

static const char *symbol_name(Elf *elf, const struct section *table, const GElf_Sym *symbol)
{
	const Elf_Data *strings = table->strings;

	if (!strings)
		return elf_strptr(elf, table->header.sh_link, symbol->st_name);
	if (symbol->st_name >= strings->d_size || ((char *)strings->d_buf)[strings->d_size - 1])
		return NULL;
	return (char *)strings->d_buf + symbol->st_name;
}

static void read_build_id(Elf_Data *notes, char *build_id)
{
	const uint8_t *bytes = notes->d_buf;
	size_t name, id;
	GElf_Nhdr note;

	for (size_t next = 0; (next = gelf_getnote(notes, next, &note, &name, &id)) > 0;)
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0)
			for (size_t i = 0; i < MIN(note.n_descsz, BUILD_ID_SIZE / 2); i++)
				snprintf(build_id + 2 * i, 3, "%02x", bytes[id + i]);
}

/* The section holds a file name, padding and a checksum. */
static void read_debug_link(const Elf_Data *link, struct elf_identity *identity)
{
	size_t crc_size = sizeof(identity->debug_crc);

	if (link->d_size <= crc_size || link->d_size - crc_size > sizeof(identity->debug_link))
		return;
	memcpy(identity->debug_link, link->d_buf, link->d_size - crc_size - 1);
	memcpy(&identity->debug_crc, (char *)link->d_buf + link->d_size - crc_size, crc_size);
}

void elf_read_identity(Elf *elf, struct elf_identity *ret)
{
	size_t names = 0;

	*ret = (struct elf_identity){ 0 };
	for (struct section notes = { 0 }; next_section(elf, SHT_NOTE, &notes);)
		read_build_id(notes.data, ret->build_id);

	elf_getshdrstrndx(elf, &names);
	for (struct section section = { 0 }; next_section(elf, SHT_PROGBITS, &section);)
		if (strcmp(elf_strptr(elf, names, section.header.sh_name) ?: "",
			   ".gnu_debuglink") == 0)
			read_debug_link(section.data, ret);
}

bool elf_is_debug_file(Elf *debug, const struct elf_identity *identity)
{
	struct elf_identity own;
	size_t size = 0;

	if (identity->build_id[0]) {
		elf_read_identity(debug, &own);
		return strcmp(own.build_id, identity->build_id) == 0;
	}

	const char *bytes = elf_rawfile(debug, &size);
	return bytes && crc32_z(0, (const Bytef *)bytes, size) == identity->debug_crc;
}

static bool is_function(const GElf_Sym *symbol)
{
	return GELF_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
}

/* Of several names for one function, such as exp and __exp, picks the one that people write. */
static const char *better_name(const char *best, const char *name)
{
	if (!name || !*name || !best)
		return name && *name ? name : best;
	if (strspn(name, "_") != strspn(best, "_"))
		return strspn(name, "_") < strspn(best, "_") ? name : best;
	return strcspn(name, "@") < strcspn(best, "@") ? name : best;
}

uint64_t elf_address_of(Elf *elf, uint64_t offset)
{
	uint64_t address;

	return translate(elf, OFFSET_TO_ADDRESS, offset, &address) ? address : UINT64_MAX;
}

static void note_boundary(struct elf_function *function, uint64_t boundary)
{
	if (boundary <= function->address)
		function->start = MAX(function->start, boundary);
	else
		function->end = MIN(function->end, boundary);
}

/* The index of the unwind data lists where functions start, stripped ones too. Every linker writes
 * it in one form: 12 bytes, then sorted pairs of 32-bit distances from the index. */
static bool note_indexed_starts(const char *index, const GElf_Phdr *segment,
				struct elf_function *function)
{
	if (segment->p_filesz < 12 || memcmp(index, "\x01\x1b\x03\x3b", 4) != 0)
		return false;
	for (size_t low = 0, high = (segment->p_filesz - 12) / 8; low < high;) {
		size_t middle = low + (high - low) / 2;
		int32_t distance;

		memcpy(&distance, index + 12 + 8 * middle, sizeof(distance));
		uint64_t start = segment->p_vaddr + (uint64_t)distance;
		note_boundary(function, start);
		if (start <= function->address)
			low = middle + 1;
		else
			high = middle;
	}
	return true;
}

/* Returns whether the file has such an index. */
static bool note_segments(Elf *elf, struct elf_function *function)
{
	bool indexed = false;
	size_t size = 0;
	const char *bytes = elf_rawfile(elf, &size);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD) {
			note_boundary(function, segment.p_vaddr);
			note_boundary(function, segment.p_vaddr + segment.p_filesz);
		} else if (segment.p_type == PT_GNU_EH_FRAME && segment.p_offset < size &&
			   segment.p_filesz <= size - segment.p_offset) {
			indexed = note_indexed_starts(bytes + segment.p_offset, &segment, function);
		}
	}
	return indexed;
}

uint64_t elf_next_unwind_entry(Elf *elf, uint64_t address)
{
	struct elf_function around = { address, .end = UINT64_MAX };

	return note_segments(elf, &around) ? around.end : 0;
}

/* In one comparison, which is nearly always false: a library can have half a million symbols. */
static bool overlaps(const GElf_Sym *symbol, const struct elf_function *function)
{
	uint64_t span = function->end - function->start;

	return symbol->st_value + symbol->st_size - function->start <= span + symbol->st_size ||
	       span + symbol->st_size < span;
}

static void note_symbol(Elf *symbols, const struct section *table, const GElf_Sym *symbol,
			struct elf_function *function)
{
	if (!is_function(symbol))
		return;
	note_boundary(function, symbol->st_value);
	note_boundary(function, symbol->st_value + symbol->st_size);
	if (function->address - symbol->st_value < symbol->st_size)
		function->name = better_name(function->name, symbol_name(symbols, table, symbol));
}

static struct symbol_index *make_index(const struct section *table)
{
	size_t count = table->data->d_size / sizeof(Elf64_Sym);
	struct symbol_index *index = count >= INDEXED_SYMBOLS_MIN && count <= INDEXED_SYMBOLS_MAX
					     ? calloc(1, sizeof(*index) + count * sizeof(uint32_t))
					     : NULL;
	GElf_Sym symbol;

	for (uint32_t s = 1; index && s < count && gelf_getsym(table->data, (int)s, &symbol); s++) {
		uint32_t *first = &index->first[symbol.st_value / BUCKET_BYTES % BUCKET_COUNT];

		if (!is_function(&symbol))
			continue;
		index->next[s] = *first;
		*first = s;
	}
	return index;
}

/* Returns whether it has found a name. */
static bool search_index(Elf *symbols, const struct section *table,
			 const struct symbol_index *index, struct elf_function *function)
{
	GElf_Sym symbol;

	for (uint64_t back = 0; back < BUCKETS_SEARCHED && !function->name; back++)
		for (uint32_t s =
			     index->first[(function->address / BUCKET_BYTES - back) % BUCKET_COUNT];
		     s && gelf_getsym(table->data, (int)s, &symbol); s = index->next[s])
			note_symbol(symbols, table, &symbol, function);
	return function->name;
}

static void search_whole_tables(Elf *symbols, struct elf_function *functions[], size_t count)
{
	GElf_Sym symbol;

	for (size_t t = 0; t < 2 && count > 0; t++) {
		struct section table = { 0 };

		if (!next_section(symbols, t ? SHT_DYNSYM : SHT_SYMTAB, &table))
			continue;
		for (int s = 0; gelf_getsym(table.data, s, &symbol); s++)
			for (size_t i = 0; i < count; i++)
				if (overlaps(&symbol, functions[i]))
					note_symbol(symbols, &table, &symbol, functions[i]);
	}
}

void elf_find_functions(Elf *elf, Elf *symbols, struct symbol_index **index,
			struct elf_function functions[], size_t count)
{
	struct elf_function *unnamed[REQUEST_OFFSETS_MAX];
	struct section full = { 0 }, exported = { 0 };
	const struct section *table = count == 0				     ? NULL
				      : next_section(symbols, SHT_SYMTAB, &full)     ? &full
				      : next_section(symbols, SHT_DYNSYM, &exported) ? &exported
										     : NULL;
	size_t unnamed_count = 0;

	if (table && !*index)
		*index = make_index(table);
	for (size_t i = 0; i < MIN(count, REQUEST_OFFSETS_MAX); i++) {
		functions[i] = (struct elf_function){ functions[i].address, .end = UINT64_MAX };
		note_segments(elf, &functions[i]);
		if (!table || !*index || !search_index(symbols, table, *index, &functions[i]))
			unnamed[unnamed_count++] = &functions[i];
	}
	search_whole_tables(symbols, unnamed, unnamed_count);
}

/* The address that offset 0 would have in the segment of code. */
static uint64_t code_origin(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			return segment.p_vaddr - segment.p_offset;
	return 0;
}

static bool is_variable(Elf *elf, const struct section *table, const GElf_Sym *symbol,
			const struct wanted_variable *wanted)
{
	return GELF_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx != SHN_UNDEF &&
	       (wanted->size == 0 || wanted->size == symbol->st_size) &&
	       strncmp(symbol_name(elf, table, symbol) ?: "", wanted->name, sizeof(wanted->name)) ==
		       0;
}

/* The table of exported symbols is much the shorter, so it goes first. */
void elf_find_variables(Elf *elf, const struct wanted_variable wanted[], size_t count,
			uint64_t ret[])
{
	GElf_Sym symbol;

	for (size_t t = 0; t < 2 && !ret[0]; t++) {
		struct section table = { 0 };

		if (!next_section(elf, t ? SHT_SYMTAB : SHT_DYNSYM, &table))
			continue;
		for (int s = 0; gelf_getsym(table.data, s, &symbol); s++)
			for (size_t i = 0; i < count; i++)
				if (is_variable(elf, &table, &symbol, &wanted[i]))
					ret[i] = symbol.st_value - code_origin(elf);
	}
}

/* stmxcsr and ldmxcsr differ in the middle bits of the byte after their opcode. */
static const uint8_t *find_mxcsr_access(const uint8_t *code, const uint8_t *end, unsigned which)
{
	for (; code + 2 < end; code++)
		if (code[0] == 0x0f && code[1] == 0xae && (code[2] >> 3 & 7) == which)
			return code;
	return NULL;
}

/* stmxcsr; or 0x8040; ldmxcsr, after no more than a short prologue. */
static bool sets_mxcsr_flush(const uint8_t code[CONSTRUCTOR_BYTES])
{
	const uint8_t *first =
		memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? code + 4 : code; /* endbr64 */
	const uint8_t *store = find_mxcsr_access(first, first + 12, 3);
	const uint8_t *load = find_mxcsr_access(first, code + CONSTRUCTOR_BYTES, 2);
	bool leaves_at_once = *first == 0xe9 || *first == 0xeb || *first == 0xc3; /* jmp, ret */

	return !leaves_at_once && store && load && load > store &&
	       memmem(store, (size_t)(load - store), "\x40\x80\0\0", 4);
}

/* mov x0, #0x1000000; msr fpcr, x0, before any branch. */
static bool sets_fpcr_flush(const uint8_t code[CONSTRUCTOR_BYTES])
{
	bool has_bit = false;

	for (size_t i = 0; i < CONSTRUCTOR_BYTES; i += sizeof(uint32_t)) {
		uint32_t word;

		memcpy(&word, code + i, sizeof(word));
		word = le32toh(word);
		if ((word & 0xffffffe0) == 0xd51b4400)
			return has_bit;
		if ((word & 0x7c000000) == 0x14000000 || (word & 0xfe000000) == 0xd6000000)
			break;
		has_bit |= (word & 0x7fffffe0) == 0x52a02000;
	}
	return false;
}

static bool is_fast_math(Elf *elf, uint64_t address, uint64_t *ret_offset)
{
	uint8_t code[CONSTRUCTOR_BYTES] = { 0 };
	size_t size = 0;
	const char *bytes = elf_rawfile(elf, &size);
	uint64_t offset;
	GElf_Ehdr header;

	if (!bytes || !gelf_getehdr(elf, &header) ||
	    !translate(elf, ADDRESS_TO_OFFSET, address, &offset) || offset >= size)
		return false;
	memcpy(code, bytes + offset, MIN(sizeof(code), size - offset));
	if (!(header.e_machine == EM_X86_64 && sets_mxcsr_flush(code)) &&
	    !(header.e_machine == EM_AARCH64 && sets_fpcr_flush(code)))
		return false;
	*ret_offset = offset;
	return true;
}

static bool search_relocations(Elf *elf, const GElf_Shdr *array, uint64_t *ret_offset)
{
	GElf_Rela relocation;

	for (struct section table = { 0 }; next_section(elf, SHT_RELA, &table);)
		for (int i = 0; gelf_getrela(table.data, i, &relocation); i++)
			if (relocation.r_offset - array->sh_addr < array->sh_size &&
			    is_fast_math(elf, (uint64_t)relocation.r_addend, ret_offset))
				return true;
	return false;
}

/* Only constructors count: the same instructions elsewhere run when a program asks for them. */
bool elf_find_fast_math(Elf *elf, uint64_t *ret_offset)
{
	struct section array = { 0 };
	bool left_to_loader = false;

	if (!next_section(elf, SHT_INIT_ARRAY, &array))
		return false;
	for (size_t i = 0; i + sizeof(uint64_t) <= array.data->d_size; i += sizeof(uint64_t)) {
		uint64_t address;

		memcpy(&address, (char *)array.data->d_buf + i, sizeof(address));
		if (is_fast_math(elf, address, ret_offset))
			return true;
		/* Some linkers put the address only in the slot's relocation. */
		left_to_loader |= address == 0;
	}
	return left_to_loader && search_relocations(elf, &array.header, ret_offset);
}

/* The process that parses workloads' files, with no privilege. */
#pragma once

#include "daemon/symbolizer/elf_file.h"
#include "daemon/symbolizer/libdw.h"

/* A file and what has been read of it, which starts as zeros. */
struct parsed_file {
	Elf *elf;
	Dwarf_CFI *cfi;
	Dwarf *dwarf;
	struct symbol_index *index;
	bool linked; /* Of a JIT compiler's image, which must be writable in memory. */
};

void parsed_file_close(struct parsed_file *file);

/* Answers a request, once libdw is loaded. debug is used if it proves to be the debug file. */
void symbolizer_examine(const struct symbolizer_request *request, struct parsed_file *file,
			struct parsed_file *debug, struct symbolizer_reply *ret);

int symbolizer_main(void); /* For ROLE_SYMBOLIZER. Returns its exit status. */

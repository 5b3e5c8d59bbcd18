/* The process that parses workloads' files, with no privilege. */
#pragma once

#include "daemon/symbolizer/elf_file.h"

/* Answers a request. debug is NULL, or a file to use if it proves to be elf's debug file. */
void symbolizer_examine(const struct symbolizer_request *request, Elf *elf, Elf *debug,
			struct symbolizer_reply *ret);

int symbolizer_main(void); /* For ROLE_SYMBOLIZER. Returns its exit status. */

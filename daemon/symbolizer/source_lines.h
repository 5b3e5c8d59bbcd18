/* Finds an address's file and line in a file's debug information. */
#pragma once

#include "daemon/symbolizer/libdw.h"
#include "daemon/symbolizer/protocol.h"

/* Fills in the places of a zeroed name, but for the function of the last. Functions that were
 * inlined from installed headers are left out. dwarf may be NULL. */
void source_lines_find(Dwarf *dwarf, uint64_t address, struct code_name *name);

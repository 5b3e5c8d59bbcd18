/* Turns a file's call frame information into rules that the collector applies without DWARF. */
#pragma once

#include "daemon/symbolizer/libdw.h"
#include "daemon/symbolizer/protocol.h"

/* The rule is not found if the address has none, or one that this form cannot express. The bounds
 * are addresses, and are 0 if the unwind data does not cover the address. */
void unwind_rule_find(Dwarf_CFI *cfi, uint64_t address, struct unwind_stretch *ret);

/* A JIT compiler's image is an object file that has not been linked: only its table of sections
 * says where the code went. libdw reads linked files alone. */
#pragma once

#include <gelf.h>

/* Gives the symbols their addresses and applies the relocations, in place. The file must be
 * writable in memory. Any other kind of file is left as it is. */
void jit_link(Elf *elf);

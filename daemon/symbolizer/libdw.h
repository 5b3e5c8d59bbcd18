/* libdw, loaded at run time. Linked, it would be mapped into the collector and the server too. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

/* clang-format off */
#define LIBDW_FUNCTIONS(X) \
	X(attr) X(attr_integrate) X(begin_elf) X(cfi_addrframe) X(cfi_end) X(child) X(diename) \
	X(end) X(filesrc) X(formstring) X(formudata) X(frame_cfa) X(frame_info) \
	X(frame_register) X(get_units) X(getcfi_elf) X(getsrc_die) X(getsrcfiles) X(haspc) \
	X(lineno) X(linesrc) X(siblingof) X(tag)
/* clang-format on */

/* dw.tag is dwarf_tag(), and so on. */
extern struct libdw {
#define X(name) __typeof__(dwarf_##name) *(name);
	LIBDW_FUNCTIONS(X)
#undef X
} dw;

/* Returns NULL, or why it could not be loaded. */
const char *libdw_load(void);

#include "daemon/symbolizer/source_lines.h"

#include "daemon/symbolizer/demangle.h"

#include <vecmond/runtimes.h>
#include <vecmond/text.h>

#include <string.h>

#define DEPTH_MAX 128

/* The inlined calls that hold an address, outermost first. */
struct inlined_calls {
	uint64_t address;
	size_t count;
	Dwarf_Die calls[DEPTH_MAX];
};

/* Not by .debug_aranges, which Clang leaves out. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *ret)
{
	for (Dwarf_CU *unit = NULL; dw.get_units(dwarf, unit, &unit, NULL, NULL, ret, NULL) == 0;)
		if (dw.haspc(ret, address) > 0)
			return true;
	return false;
}

static bool may_define_functions(int tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
	       tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_class_type;
}

/* A function can be defined in one whose code is elsewhere, as OpenMP's regions are. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as DEPTH_MAX. */
static bool descend(Dwarf_Die *parent, unsigned depth, struct inlined_calls *found)
{
	Dwarf_Die die;

	if (depth == DEPTH_MAX)
		return false;
	for (int r = dw.child(parent, &die); r == 0; r = dw.siblingof(&die, &die)) {
		if (dw.haspc(&die, found->address) <= 0)
			continue;
		if (dw.tag(&die) == DW_TAG_inlined_subroutine)
			found->calls[found->count++] = die;
		descend(&die, depth + 1, found);
		return true;
	}
	for (int r = dw.child(parent, &die); r == 0; r = dw.siblingof(&die, &die))
		if (may_define_functions(dw.tag(&die)) && descend(&die, depth + 1, found))
			return true;
	return false;
}

static const char *string_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dw.formstring(dw.attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dw.formudata(dw.attr(die, name, &attribute), &number) == 0 ? number : 0;
}

static void set_place(Dwarf_Die *unit, const char *file, uint64_t line, struct source_place *ret)
{
	const char *folder = string_of(unit, DW_AT_comp_dir);

	*ret = (struct source_place){ .line = file ? (uint32_t)line : 0 };
	if (file && file[0] != '/' && folder && folder[0] == '/')
		TEXT_FORMAT(ret->file, "%s/%s", folder, text_after(file, "./") ?: file);
	else if (file)
		TEXT_COPY(ret->file, file);
}

void source_lines_find(Dwarf *dwarf, uint64_t address, struct code_name *name)
{
	struct inlined_calls inlined = { .address = address };
	struct source_place *place = name->places;
	Dwarf_Files *files;
	Dwarf_Line *row;
	Dwarf_Die unit;
	int line;

	name->place_count = 1;
	if (!dwarf || !find_unit(dwarf, address, &unit) || !(row = dw.getsrc_die(&unit, address)) ||
	    dw.lineno(row, &line) != 0 || dw.getsrcfiles(&unit, &files, NULL) != 0)
		return;
	set_place(&unit, dw.linesrc(row, NULL, NULL), (uint64_t)line, place);

	descend(&unit, 0, &inlined);
	while (inlined.count > 0) {
		Dwarf_Die *call = &inlined.calls[--inlined.count];

		demangle(string_of(call, DW_AT_linkage_name) ?: dw.diename(call) ?: "", place->file,
			 place->function, sizeof(place->function));
		if (name->place_count < PLACES_MAX &&
		    !source_is_installed(place->function, place->file))
			place = &name->places[name->place_count++];
		set_place(&unit, dw.filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL),
			  number_of(call, DW_AT_call_line), place);
	}
}

libvecmond_a_SOURCES += \
	daemon/symbolizer/demangle.c daemon/symbolizer/demangle.h \
	daemon/symbolizer/elf_file.c daemon/symbolizer/elf_file.h \
	daemon/symbolizer/jit_link.c daemon/symbolizer/jit_link.h \
	daemon/symbolizer/jit_names.c daemon/symbolizer/jit_names.h \
	daemon/symbolizer/libdw.c daemon/symbolizer/libdw.h \
	daemon/symbolizer/protocol.h \
	daemon/symbolizer/source_lines.c daemon/symbolizer/source_lines.h \
	daemon/symbolizer/symbolizer.c daemon/symbolizer/symbolizer.h \
	daemon/symbolizer/unwind_rules.c daemon/symbolizer/unwind_rules.h

tests_unit_tests_SOURCES += tests/unit/daemon/symbolizer/demangle_test.c

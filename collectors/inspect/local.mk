libvecmond_a_SOURCES += \
	collectors/inspect/arm64/decoder.c \
	collectors/inspect/arm64/encodings.c collectors/inspect/arm64/encodings.h \
	collectors/inspect/flow.c collectors/inspect/flow.h \
	collectors/inspect/inspect.c \
	collectors/inspect/instruction.h \
	collectors/inspect/lanes.c collectors/inspect/lanes.h \
	collectors/inspect/penalties.c

tests_unit_tests_SOURCES += \
	tests/unit/collectors/inspect/arm64_binutils_test.c \
	tests/unit/collectors/inspect/arm64_test.c \
	tests/unit/collectors/inspect/scene.c tests/unit/collectors/inspect/scene.h

if X86_64
libvecmond_a_SOURCES += \
	collectors/inspect/x86/classes.c collectors/inspect/x86/classes.h \
	collectors/inspect/x86/decoder.c

tests_unit_tests_SOURCES += \
	tests/unit/collectors/inspect/x86_classes_test.c \
	tests/unit/collectors/inspect/x86_lanes_test.c
endif

if FUZZERS
check_PROGRAMS += tests/fuzz/inspect
tests_fuzz_inspect_LDFLAGS = -fsanitize=fuzzer
endif

EXTRA_DIST += tests/fuzz/seeds/inspect
dist_doc_DATA += docs/instructions.md

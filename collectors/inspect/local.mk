libvecmond_a_SOURCES += \
	collectors/inspect/arm64/decoder.c \
	collectors/inspect/arm64/encodings.c collectors/inspect/arm64/encodings.h \
	collectors/inspect/fate.c collectors/inspect/fate.h \
	collectors/inspect/flow.c collectors/inspect/flow.h \
	collectors/inspect/inspect.c \
	collectors/inspect/instruction.h \
	collectors/inspect/lanes.c collectors/inspect/lanes.h \
	collectors/inspect/penalties.c \
	collectors/inspect/survey.c collectors/inspect/survey.h \
	collectors/inspect/values.c collectors/inspect/values.h

if X86_64
libvecmond_a_SOURCES += \
	collectors/inspect/x86/classes.c collectors/inspect/x86/classes.h \
	collectors/inspect/x86/decoder.c \
	collectors/inspect/x86/survey.c \
	collectors/inspect/x86/x87.c collectors/inspect/x86/x87.h
endif

tests_unit_tests_SOURCES += \
	tests/unit/collectors/inspect/arm64/binutils_test.c \
	tests/unit/collectors/inspect/arm64/decoder_test.c \
	tests/unit/collectors/inspect/survey_test.c \
	tests/unit/collectors/inspect/scene.c tests/unit/collectors/inspect/scene.h
if X86_64
tests_unit_tests_SOURCES += \
	tests/unit/collectors/inspect/x86/classes_test.c \
	tests/unit/collectors/inspect/x86/fate_test.c \
	tests/unit/collectors/inspect/x86/lanes_test.c
endif

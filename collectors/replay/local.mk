libvecmond_a_SOURCES += collectors/replay/counts.c

if X86_64
libvecmond_a_SOURCES += \
	collectors/replay/doubt.h \
	collectors/replay/footprint.c collectors/replay/footprint.h \
	collectors/replay/memory.c collectors/replay/memory.h \
	collectors/replay/x86/chains.c \
	collectors/replay/x86/code.c collectors/replay/x86/code.h \
	collectors/replay/x86/decode.c collectors/replay/x86/decode.h \
	collectors/replay/x86/decode_integer.c \
	collectors/replay/x86/decode_vector.c \
	collectors/replay/x86/goal.c collectors/replay/x86/goal.h \
	collectors/replay/x86/hot_loop.c \
	collectors/replay/x86/integer.c \
	collectors/replay/x86/jump.c \
	collectors/replay/x86/lanes.c collectors/replay/x86/lanes.h \
	collectors/replay/x86/loop.c collectors/replay/x86/loop.h \
	collectors/replay/x86/loop_facts.h \
	collectors/replay/x86/machine.c collectors/replay/x86/machine.h \
	collectors/replay/x86/op.h \
	collectors/replay/x86/outside.c collectors/replay/x86/outside.h \
	collectors/replay/x86/pass_work.c \
	collectors/replay/x86/rare_integer.c \
	collectors/replay/x86/replay.c \
	collectors/replay/x86/shuffles.c \
	collectors/replay/x86/steering.c \
	collectors/replay/x86/tally.c collectors/replay/x86/tally.h \
	collectors/replay/x86/vector.c \
	collectors/replay/x86/vector_names.c \
	collectors/replay/x86/walk.c collectors/replay/x86/walk.h

tests_unit_tests_SOURCES += \
	tests/unit/collectors/replay/x86/cpu_test.c \
	tests/unit/collectors/replay/x86/hot_loop_test.c \
	tests/unit/collectors/replay/x86/loops_test.c \
	tests/unit/collectors/replay/x86/native.c tests/unit/collectors/replay/x86/native.h \
	tests/unit/collectors/replay/x86/stepper.c tests/unit/collectors/replay/x86/stepper.h
else
libvecmond_a_SOURCES += collectors/replay/no_replay.c
endif

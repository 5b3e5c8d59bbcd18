if X86_64
libvecmond_a_SOURCES += \
	collectors/tracer/x86/allowance.h \
	collectors/tracer/x86/flood.c collectors/tracer/x86/flood.h \
	collectors/tracer/x86/fpu.c collectors/tracer/x86/fpu.h \
	collectors/tracer/x86/loop_exits.c collectors/tracer/x86/loop_exits.h \
	collectors/tracer/x86/operation.c collectors/tracer/x86/operation.h \
	collectors/tracer/x86/remote.c collectors/tracer/x86/remote.h \
	collectors/tracer/x86/sampling.c collectors/tracer/x86/sampling.h \
	collectors/tracer/x86/signal_guard.c collectors/tracer/x86/signal_guard.h \
	collectors/tracer/x86/survey.c collectors/tracer/x86/survey.h \
	collectors/tracer/x86/tracee.h \
	collectors/tracer/x86/tracer.c \
	collectors/tracer/x86/trap.c collectors/tracer/x86/trap.h
else
libvecmond_a_SOURCES += collectors/tracer/no_tracer.c
endif

if X86_64
tests_unit_tests_SOURCES += tests/unit/collectors/tracer/x86/operation_test.c
check_PROGRAMS += tests/workloads/births
tests_workloads_births_SOURCES = tests/workloads/births_x86.c
tests_workloads_births_LDADD =
endif

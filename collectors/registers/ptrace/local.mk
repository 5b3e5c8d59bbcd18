libvecmond_a_SOURCES += \
	collectors/registers/ptrace/call.h \
	collectors/registers/ptrace/gap.c \
	collectors/registers/ptrace/gap.h \
	collectors/registers/ptrace/leak_checker.c \
	collectors/registers/ptrace/leak_checker.h \
	collectors/registers/ptrace/privileged_exec.c \
	collectors/registers/ptrace/privileged_exec.h \
	collectors/registers/ptrace/ptrace_backend.c \
	collectors/registers/ptrace/ptrace_backend.h \
	collectors/registers/ptrace/reading.c \
	collectors/registers/ptrace/reading.h \
	collectors/registers/ptrace/schedule.c \
	collectors/registers/ptrace/schedule.h \
	collectors/registers/ptrace/stop.c \
	collectors/registers/ptrace/stop.h \
	collectors/registers/ptrace/thread_list.c \
	collectors/registers/ptrace/thread_list.h \
	collectors/registers/ptrace/transfer.c \
	collectors/registers/ptrace/transfer.h

if X86_64
libvecmond_a_SOURCES += collectors/registers/ptrace/x86_call.c
endif
if ARM64
libvecmond_a_SOURCES += collectors/registers/ptrace/arm64_call_native.c
endif

tests_unit_tests_SOURCES += tests/unit/collectors/registers/ptrace/schedule_test.c

check_PROGRAMS += tests/workloads/calls
tests_workloads_calls_LDADD =

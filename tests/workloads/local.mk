# The programs that the tests watch. They link nothing of vecmond.

check_PROGRAMS += tests/workloads/fploop
tests_workloads_fploop_LDADD =

check_PROGRAMS += tests/workloads/pinned_reference
tests_workloads_pinned_reference_LDADD =

check_PROGRAMS += tests/workloads/alternate
tests_workloads_alternate_LDADD =

check_PROGRAMS += tests/workloads/user_mode_only.so
tests_workloads_user_mode_only_so_SOURCES = tests/workloads/user_mode_only.c
tests_workloads_user_mode_only_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_workloads_user_mode_only_so_LDFLAGS = -shared
tests_workloads_user_mode_only_so_LDADD =

check_PROGRAMS += tests/workloads/stack_blas
tests_workloads_stack_blas_CFLAGS = $(AM_CFLAGS) -g
tests_workloads_stack_blas_LDADD =

if X86_64
check_PROGRAMS += tests/workloads/jit
tests_workloads_jit_SOURCES = tests/workloads/jit_x86.c tests/fakes/toy_jit.c tests/fakes/toy_jit.h
tests_workloads_jit_LDADD =
endif

check_PROGRAMS += tests/workloads/threads
tests_workloads_threads_LDADD =

check_PROGRAMS += tests/workloads/verdicts
tests_workloads_verdicts_LDADD =

check_PROGRAMS += tests/workloads/failing_malloc.so
tests_workloads_failing_malloc_so_SOURCES = tests/workloads/failing_malloc.c
tests_workloads_failing_malloc_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_workloads_failing_malloc_so_LDFLAGS = -shared
tests_workloads_failing_malloc_so_LDADD =

check_PROGRAMS += tests/workloads/shifted_clock.so
tests_workloads_shifted_clock_so_SOURCES = tests/workloads/shifted_clock.c
tests_workloads_shifted_clock_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_workloads_shifted_clock_so_LDFLAGS = -shared
tests_workloads_shifted_clock_so_LDADD =

if REGISTERS
check_PROGRAMS += tests/workloads/pattern
tests_workloads_pattern_SOURCES = tests/workloads/pattern.c tests/workloads/pattern.h
tests_workloads_pattern_LDADD =
check_PROGRAMS += tests/workloads/landmark
tests_workloads_landmark_SOURCES = tests/workloads/landmark.c tests/workloads/landmark.h
tests_workloads_landmark_LDADD =
check_PROGRAMS += tests/workloads/unruly
tests_workloads_unruly_LDADD =
endif

if X86_64
check_PROGRAMS += tests/workloads/widths_x86
tests_workloads_widths_x86_LDADD =
endif

if ARM64
check_PROGRAMS += tests/workloads/sveloop
tests_workloads_sveloop_SOURCES = tests/workloads/sveloop_arm64_native.c
tests_workloads_sveloop_LDADD =
endif

check_PROGRAMS += tests/workloads/known_work
tests_workloads_known_work_CFLAGS = $(AM_CFLAGS) -O3 -fno-math-errno
tests_workloads_known_work_LDADD = -lm

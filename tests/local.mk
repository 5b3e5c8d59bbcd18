TESTS = tests/unit-tests
tests_unit_tests_SOURCES += tests/unit/main.c tests/unit/unit.h
tests_unit_tests_LDADD = $(LDADD) $(CHECK_LIBS)
AM_TESTS_ENVIRONMENT = export srcdir=$(abs_srcdir);

test-programs: all
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

check_PROGRAMS += tests/workloads/fploop
tests_workloads_fploop_LDADD =

check_PROGRAMS += tests/workloads/threads
tests_workloads_threads_LDADD =

if X86_64
check_PROGRAMS += tests/workloads/widths_x86
tests_workloads_widths_x86_LDADD =
endif

check_PROGRAMS += tests/vecmond-scripted
tests_vecmond_scripted_SOURCES = tests/fakes/main.c $(fake_sources)

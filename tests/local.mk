TESTS = tests/unit-tests
tests_unit_tests_SOURCES += tests/unit/main.c tests/unit/unit.h
tests_unit_tests_LDADD = $(LDADD) $(CHECK_LIBS)
AM_TESTS_ENVIRONMENT = export srcdir=$(abs_srcdir);

test-programs: all
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

check_PROGRAMS += tests/workloads/fploop
tests_workloads_fploop_LDADD =

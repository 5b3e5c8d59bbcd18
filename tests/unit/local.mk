# A folder's local.mk lists its unit tests beside its sources.
TESTS = tests/unit-tests
AM_TESTS_ENVIRONMENT = export srcdir=$(abs_srcdir);

check_PROGRAMS += tests/unit-tests
tests_unit_tests_LDADD = $(LDADD) $(CHECK_LIBS)
tests_unit_tests_SOURCES += \
	tests/fakes/sample_snapshot.c tests/fakes/sample_snapshot.h \
	tests/fakes/scripted_perf.c \
	tests/fakes/simd_encoder.c tests/fakes/simd_encoder.h \
	tests/fakes/toy_jit.c tests/fakes/toy_jit.h \
	tests/unit/main.c \
	tests/unit/unit.h

libvecmond_a_SOURCES += \
	daemon/profiles/function_times.c daemon/profiles/function_times.h \
	daemon/profiles/gains.c daemon/profiles/gains.h \
	daemon/profiles/opportunities.c daemon/profiles/opportunities.h \
	daemon/profiles/process_profile.c daemon/profiles/process_profile.h \
	daemon/profiles/profiler.c daemon/profiles/profiler.h \
	daemon/profiles/vector_unit.c daemon/profiles/vector_unit.h \
	daemon/profiles/window.c daemon/profiles/window.h

tests_unit_tests_SOURCES += tests/unit/daemon/profiles/gains_test.c
tests_unit_tests_SOURCES += tests/unit/daemon/profiles/profiler_test.c

libvecmond_a_SOURCES += \
	daemon/estimates/allowance.c \
	daemon/estimates/allowance.h \
	daemon/estimates/cpu_counts.c \
	daemon/estimates/cpu_counts.h \
	daemon/estimates/cpu_visits.c \
	daemon/estimates/cpu_visits.h \
	daemon/estimates/estimator.c \
	daemon/estimates/estimator.h \
	daemon/estimates/host_totals.c \
	daemon/estimates/host_totals.h \
	daemon/estimates/page_reader.c \
	daemon/estimates/page_reader.h \
	daemon/estimates/peak.h \
	daemon/estimates/reckoning.c \
	daemon/estimates/reckoning.h \
	daemon/estimates/replays.c \
	daemon/estimates/replays.h \
	daemon/estimates/teams.c \
	daemon/estimates/teams.h \
	daemon/estimates/tries.c \
	daemon/estimates/tries.h \
	daemon/estimates/try_choice.c \
	daemon/estimates/try_choice.h

if X86_64
libvecmond_a_SOURCES += daemon/estimates/peak_x86.c
else
libvecmond_a_SOURCES += daemon/estimates/no_peak.c
endif

tests_unit_tests_SOURCES += \
	tests/unit/daemon/estimates/allowance_test.c \
	tests/unit/daemon/estimates/cpu_counts_test.c \
	tests/unit/daemon/estimates/page_reader_test.c \
	tests/unit/daemon/estimates/reckoning_test.c

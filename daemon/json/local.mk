libvecmond_a_SOURCES += \
	daemon/history.c daemon/history.h daemon/history_ring.h \
	daemon/json/builder.c daemon/json/builder.h \
	daemon/json/cpus.c \
	daemon/json/findings.c \
	daemon/json/history.c \
	daemon/json/json.h \
	daemon/json/parts.c daemon/json/parts.h \
	daemon/json/processes.c \
	daemon/json/reader.c daemon/json/reader.h \
	daemon/json/status.c

tests_unit_tests_SOURCES += \
	tests/unit/daemon/history_test.c \
	tests/unit/daemon/json_test.c

if FUZZERS
check_PROGRAMS += tests/fuzz/history
tests_fuzz_history_LDFLAGS = -fsanitize=fuzzer
endif
EXTRA_DIST += tests/fuzz/seeds/history

include daemon/server/web/local.mk

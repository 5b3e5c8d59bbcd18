libvecmond_a_SOURCES += \
	daemon/server/board.c daemon/server/board.h \
	daemon/server/connections.c daemon/server/connections.h \
	daemon/server/exposition.c daemon/server/exposition.h \
	daemon/server/headers.c daemon/server/headers.h \
	daemon/server/http.c daemon/server/http.h \
	daemon/server/listeners.c daemon/server/listeners.h \
	daemon/server/logins.c daemon/server/logins.h \
	daemon/server/metric_table.c \
	daemon/server/metric_writers.c daemon/server/metric_writers.h \
	daemon/server/metrics.c daemon/server/metrics.h \
	daemon/server/policy.c daemon/server/policy.h \
	daemon/server/protocol.h \
	daemon/server/replies.c daemon/server/replies.h \
	daemon/server/routes.c daemon/server/routes.h \
	daemon/server/server.c \
	daemon/server/snapshot_wire.c daemon/server/snapshot_wire.h \
	daemon/server/supervisor.c daemon/server/supervisor.h \
	daemon/server/totals.h \
	daemon/server/users.c daemon/server/users.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/server/exposition_test.c \
	tests/unit/daemon/server/headers_test.c \
	tests/unit/daemon/server/metrics_test.c \
	tests/unit/daemon/server/reference_test.c \
	tests/unit/daemon/server/sample.c tests/unit/daemon/server/sample.h \
	tests/unit/daemon/server/supervisor_test.c \
	tests/unit/daemon/server/users_test.c \
	tests/unit/daemon/server/wire_test.c

if FUZZERS
check_PROGRAMS += tests/fuzz/headers tests/fuzz/policy tests/fuzz/snapshot
tests_fuzz_headers_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_policy_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_snapshot_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_snapshot_SOURCES = tests/fuzz/snapshot.c tests/unit/daemon/server/sample.c
endif
EXTRA_DIST += tests/fuzz/damage.h tests/fuzz/seeds/headers tests/fuzz/seeds/policy \
	tests/fuzz/seeds/snapshot

dist_doc_DATA += docs/metrics.md docs/security.md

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
	daemon/json/silence.c daemon/json/silence.h \
	daemon/json/status.c

libvecmond_a_SOURCES += \
	daemon/commands/top/top.c \
	daemon/commands/top/client.c daemon/commands/top/client.h \
	daemon/commands/top/details.c \
	daemon/commands/top/draw.c \
	daemon/commands/top/model.c daemon/commands/top/model.h \
	daemon/commands/top/screen.c daemon/commands/top/screen.h \
	daemon/commands/top/table.c daemon/commands/top/text.h \
	daemon/commands/top/url.c daemon/commands/top/url.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/history_test.c \
	tests/unit/daemon/json_test.c \
	tests/unit/daemon/silence_test.c \
	tests/unit/daemon/top_test.c

if FUZZERS
check_PROGRAMS += tests/fuzz/history
tests_fuzz_history_LDFLAGS = -fsanitize=fuzzer
endif
EXTRA_DIST += tests/fuzz/seeds/history
dist_doc_DATA += docs/api.md docs/page.png docs/views.md

include daemon/server/web/local.mk

libvecmond_a_SOURCES += \
	daemon/analysis/analysis.c daemon/analysis/analysis.h \
	daemon/analysis/baselines.c daemon/analysis/baselines.h \
	daemon/analysis/casework.c \
	daemon/analysis/hot_sites.c daemon/analysis/hot_sites.h \
	daemon/analysis/inquiries.c \
	daemon/analysis/internal.h \
	daemon/analysis/label_sets.c daemon/analysis/label_sets.h \
	daemon/analysis/ledger.c daemon/analysis/ledger.h \
	daemon/analysis/processes.c daemon/analysis/processes.h \
	daemon/analysis/report.c \
	daemon/analysis/rules/blame.c daemon/analysis/rules/blame.h \
	daemon/analysis/rules/diagnosis.h \
	daemon/analysis/rules/episode.c daemon/analysis/rules/episode.h \
	daemon/analysis/rules/examination.c daemon/analysis/rules/examination.h \
	daemon/analysis/rules/fallback.c daemon/analysis/rules/fallback.h \
	daemon/analysis/rules/fp_mode.c daemon/analysis/rules/fp_mode.h \
	daemon/analysis/rules/trial.c daemon/analysis/rules/trial.h \
	daemon/analysis/spot.c daemon/analysis/spot.h \
	daemon/analysis/wording.c daemon/analysis/wording.h \
	daemon/announce.c daemon/announce.h \
	daemon/child.c daemon/child.h \
	daemon/collector.c daemon/collector.h \
	daemon/commands/command_line.c \
	daemon/commands/commands.h \
	daemon/commands/daemon.c \
	daemon/commands/dispatch.c \
	daemon/commands/stat/report.c daemon/commands/stat/report.h \
	daemon/commands/stat/report_text.c \
	daemon/commands/stat/request.c daemon/commands/stat/request.h \
	daemon/commands/stat/stat.c \
	daemon/commands/stat/subject.c daemon/commands/stat/subject.h \
	daemon/commands/stat/watch.c daemon/commands/stat/watch.h \
	daemon/configuration.c daemon/configuration.h \
	daemon/descriptors.c daemon/descriptors.h \
	daemon/footprint.c daemon/footprint.h \
	daemon/log.c daemon/log.h \
	daemon/loop.h \
	daemon/monitor.c daemon/monitor.h \
	daemon/persistence.c daemon/persistence.h \
	daemon/platform.h \
	daemon/privileges.c daemon/privileges.h \
	daemon/state_file.c daemon/state_file.h \
	daemon/status.c daemon/status.h \
	daemon/usage.c daemon/usage.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/analysis/ledger_test.c \
	tests/unit/daemon/analysis/rules/episode_test.c \
	tests/unit/daemon/analysis/rules/fallback_test.c \
	tests/unit/daemon/analysis/rules/fp_mode_test.c \
	tests/unit/daemon/analysis/rules/thresholds.h \
	tests/unit/daemon/state_file_test.c

if X86_64
tests_unit_tests_SOURCES += tests/unit/daemon/analysis/analysis_x86_test.c
endif

bin_PROGRAMS += vecmond
vecmond_SOURCES = daemon/main.c

if FUZZERS
check_PROGRAMS += tests/fuzz/state
tests_fuzz_state_LDFLAGS = -fsanitize=fuzzer
endif

dist_doc_DATA += docs/architecture.md docs/findings.md docs/stat.md
man_MANS += docs/vecmond.8
EXTRA_DIST += tests/fuzz/seeds/state docs/vecmond.8 CONTRIBUTING.md

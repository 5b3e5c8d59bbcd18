libvecmond_a_SOURCES += \
	daemon/rules/blame.c daemon/rules/blame.h \
	daemon/rules/diagnosis.c daemon/rules/diagnosis.h \
	daemon/rules/episode.c daemon/rules/episode.h \
	daemon/rules/fallback.c daemon/rules/fallback.h \
	daemon/rules/fp_mode.c daemon/rules/fp_mode.h \
	daemon/rules/kinds.c daemon/rules/kinds.h \
	daemon/rules/majority.h \
	daemon/rules/nan_search.c daemon/rules/nan_search.h \
	daemon/rules/nature.c daemon/rules/nature.h \
	daemon/rules/policy_rule.c \
	daemon/rules/process_rules.c daemon/rules/process_rules.h \
	daemon/rules/raw_site.c daemon/rules/raw_site.h \
	daemon/rules/rule_family.h \
	daemon/rules/slow_library.c daemon/rules/slow_library.h \
	daemon/rules/symptoms.c daemon/rules/symptoms.h \
	daemon/rules/takeover.c daemon/rules/takeover.h \
	daemon/rules/tally.c daemon/rules/tally.h \
	daemon/rules/threshold_test.c daemon/rules/threshold_test.h \
	daemon/rules/time_rule.c daemon/rules/time_rule.h \
	daemon/rules/value_count.c daemon/rules/value_count.h \
	daemon/rules/value_rule.c daemon/rules/value_rule.h \
	daemon/rules/wording.c daemon/rules/wording.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/rules/process_rules_test.c \
	tests/unit/daemon/rules/recordings_test.c \
	tests/recordings/playback.c tests/recordings/playback.h \
	tests/recordings/recording.c tests/recordings/recording.h \
	tests/unit/daemon/rules/fallback_test.c \
	tests/unit/daemon/rules/fp_mode_test.c \
	tests/unit/daemon/rules/slow_library_test.c \
	tests/unit/daemon/rules/wording_test.c \
	tests/unit/daemon/rules/thresholds.h

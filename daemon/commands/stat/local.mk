libvecmond_a_SOURCES += \
	daemon/commands/stat/account.c daemon/commands/stat/account.h \
	daemon/commands/stat/account_text.c daemon/commands/stat/account_text.h \
	daemon/commands/stat/births.c daemon/commands/stat/births.h \
	daemon/commands/stat/changes.c daemon/commands/stat/changes.h \
	daemon/commands/stat/changes_report.c daemon/commands/stat/changes_report.h \
	daemon/commands/stat/origin.c daemon/commands/stat/origin.h \
	daemon/commands/stat/origin_report.c daemon/commands/stat/origin_report.h \
	daemon/commands/stat/report.h \
	daemon/commands/stat/report_file.c daemon/commands/stat/report_file.h \
	daemon/commands/stat/report_json.c \
	daemon/commands/stat/report_text.c \
	daemon/commands/stat/request.c daemon/commands/stat/request.h \
	daemon/commands/stat/run_summary.c daemon/commands/stat/run_summary.h \
	daemon/commands/stat/signal_relay.c daemon/commands/stat/signal_relay.h \
	daemon/commands/stat/spread.c daemon/commands/stat/spread.h \
	daemon/commands/stat/stack_text.c daemon/commands/stat/stack_text.h \
	daemon/commands/stat/stat.c \
	daemon/commands/stat/subject.c daemon/commands/stat/subject.h \
	daemon/commands/stat/verdict.c \
	daemon/commands/stat/watch.c daemon/commands/stat/watch.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/commands/stat/account_test.c \
	tests/unit/daemon/commands/stat/changes_test.c \
	tests/unit/daemon/commands/stat/origin_test.c

libvecmond_a_SOURCES += \
	daemon/commands/check.c \
	daemon/commands/client/http.c daemon/commands/client/http.h \
	daemon/commands/client/target.c daemon/commands/client/target.h \
	daemon/commands/client/url.c daemon/commands/client/url.h \
	daemon/commands/command_line.c \
	daemon/commands/commands.h \
	daemon/commands/daemon.c \
	daemon/commands/job/job.c \
	daemon/commands/job/account_text.c daemon/commands/job/account_text.h \
	daemon/commands/job/job_text.c daemon/commands/job/job_text.h \
	daemon/commands/list/list.c \
	daemon/commands/list/listing.c daemon/commands/list/listing.h \
	daemon/commands/list/listing_json.c \
	daemon/commands/list/listing_text.c \
	daemon/commands/output.c daemon/commands/output.h \
	daemon/commands/top/details.c \
	daemon/commands/top/draw.c \
	daemon/commands/top/model.c daemon/commands/top/model.h \
	daemon/commands/top/screen.c daemon/commands/top/screen.h \
	daemon/commands/top/table.c \
	daemon/commands/top/text.h \
	daemon/commands/top/top.c

tests_unit_tests_SOURCES += \
	tests/unit/daemon/commands/job/job_text_test.c \
	tests/unit/daemon/commands/top/top_test.c

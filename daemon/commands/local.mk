libvecmond_a_SOURCES += \
	daemon/commands/check.c \
	daemon/commands/command_line.c \
	daemon/commands/commands.h \
	daemon/commands/daemon.c \
	daemon/commands/dispatch.c \
	daemon/commands/doctor/checkup.c daemon/commands/doctor/checkup.h \
	daemon/commands/doctor/checkup_json.c \
	daemon/commands/doctor/checkup_text.c \
	daemon/commands/doctor/doctor.c \
	daemon/commands/doctor/patient.c daemon/commands/doctor/patient.h \
	daemon/commands/list/list.c \
	daemon/commands/list/listing.c daemon/commands/list/listing.h \
	daemon/commands/list/listing_json.c \
	daemon/commands/list/listing_text.c \
	daemon/commands/output.c daemon/commands/output.h \
	daemon/commands/stat/report.c daemon/commands/stat/report.h \
	daemon/commands/stat/report_text.c \
	daemon/commands/stat/request.c daemon/commands/stat/request.h \
	daemon/commands/stat/stat.c \
	daemon/commands/stat/subject.c daemon/commands/stat/subject.h \
	daemon/commands/stat/watch.c daemon/commands/stat/watch.h \
	daemon/commands/top/client.c daemon/commands/top/client.h \
	daemon/commands/top/details.c \
	daemon/commands/top/draw.c \
	daemon/commands/top/model.c daemon/commands/top/model.h \
	daemon/commands/top/screen.c daemon/commands/top/screen.h \
	daemon/commands/top/table.c \
	daemon/commands/top/text.h \
	daemon/commands/top/top.c \
	daemon/commands/top/url.c daemon/commands/top/url.h

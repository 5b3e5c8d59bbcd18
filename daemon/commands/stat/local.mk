libvecmond_a_SOURCES += \
	daemon/commands/stat/report.h \
	daemon/commands/stat/report_file.c daemon/commands/stat/report_file.h \
	daemon/commands/stat/report_json.c \
	daemon/commands/stat/report_text.c \
	daemon/commands/stat/request.c daemon/commands/stat/request.h \
	daemon/commands/stat/signal_relay.c daemon/commands/stat/signal_relay.h \
	daemon/commands/stat/stat.c \
	daemon/commands/stat/subject.c daemon/commands/stat/subject.h \
	daemon/commands/stat/watch.c daemon/commands/stat/watch.h

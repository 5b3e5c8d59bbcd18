libvecmond_a_SOURCES += \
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

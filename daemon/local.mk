bin_PROGRAMS = vecmond
vecmond_SOURCES = daemon/main.c

libvecmond_a_SOURCES += \
	daemon/announce.c daemon/announce.h \
	daemon/child.c daemon/child.h \
	daemon/collector.c daemon/collector.h \
	daemon/configuration.c daemon/configuration.h \
	daemon/descriptors.c daemon/descriptors.h \
	daemon/footprint.c daemon/footprint.h \
	daemon/history.c daemon/history.h \
	daemon/history_ring.c daemon/history_ring.h \
	daemon/log.c daemon/log.h \
	daemon/loop.h \
	daemon/message.c daemon/message.h \
	daemon/monitor.c daemon/monitor.h \
	daemon/persistence.c daemon/persistence.h \
	daemon/platform.h \
	daemon/privileges.c daemon/privileges.h \
	daemon/state_file.c daemon/state_file.h \
	daemon/status.c daemon/status.h \
	daemon/syscall_filter.c daemon/syscall_filter.h \
	daemon/usage.c daemon/usage.h

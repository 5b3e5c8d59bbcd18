libvecmond_a_SOURCES += \
	daemon/child.c daemon/child.h \
	daemon/commands/command_line.c daemon/commands/commands.h \
	daemon/log.c daemon/log.h \
	daemon/platform.h \
	daemon/privileges.c daemon/privileges.h \
	daemon/state_file.c daemon/state_file.h

libvecmond_a_SOURCES += \
	daemon/os/child.c daemon/os/child.h \
	daemon/os/descriptors.c daemon/os/descriptors.h \
	daemon/os/footprint.c daemon/os/footprint.h \
	daemon/os/log.c daemon/os/log.h \
	daemon/os/loop.h \
	daemon/os/message.c daemon/os/message.h \
	daemon/os/privileges.c daemon/os/privileges.h \
	daemon/os/replace_file.c daemon/os/replace_file.h \
	daemon/os/syscall_filter.c daemon/os/syscall_filter.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/os/replace_file_test.c

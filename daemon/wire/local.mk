libvecmond_a_SOURCES += \
	daemon/wire/passwords.c daemon/wire/passwords.h \
	daemon/wire/policy.c daemon/wire/policy.h \
	daemon/wire/profile_wire.c daemon/wire/profile_wire.h \
	daemon/wire/protocol.h \
	daemon/wire/shared_buffer.c daemon/wire/shared_buffer.h \
	daemon/wire/snapshot_wire.c daemon/wire/snapshot_wire.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/wire/passwords_test.c \
	tests/unit/daemon/wire/wire_test.c

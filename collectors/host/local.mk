libvecmond_a_SOURCES += \
	collectors/host/access.c \
	collectors/host/host.c

tests_unit_tests_SOURCES += \
	tests/unit/collectors/host/host_test.c

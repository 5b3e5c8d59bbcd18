libvecmond_a_SOURCES += \
	config/address.c

tests_unit_tests_SOURCES += \
	tests/unit/config/address_test.c

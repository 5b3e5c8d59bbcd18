libvecmond_a_SOURCES += \
	config/address.c \
	config/draft.c config/draft.h \
	config/ini_file.c config/ini_file.h \
	config/lists.c \
	config/lookup.c \
	config/numbers.c \
	config/rewrites.c \
	config/settings.c \
	config/table.c config/table.h \
	config/values.c config/values.h \
	daemon/commands/check.c

tests_unit_tests_SOURCES += \
	tests/unit/config/address_test.c \
	tests/unit/config/settings_test.c

libvecmond_a_SOURCES += \
	common/cpu_list.c \
	common/file.c \
	common/mix.c \
	common/problem.c \
	common/text.c \
	common/vocabulary.c

tests_unit_tests_SOURCES += \
	tests/unit/common/cpu_list_test.c \
	tests/unit/common/file_test.c \
	tests/unit/common/text_test.c

libvecmond_a_SOURCES += \
	common/activity.c \
	common/cgroups.c \
	common/command_load.c \
	common/cpu_list.c \
	common/file.c \
	common/mix.c \
	common/operations.c \
	common/named_stack.c \
	common/problem.c \
	common/proc.c \
	common/record.c \
	common/record_fields.c \
	common/record_set.c \
	common/shares.c \
	common/site.c \
	common/stack.c \
	common/string_list.c \
	common/string_table.c \
	common/text.c \
	common/thread.c \
	common/vocabulary.c \
	common/work_queue.c

tests_unit_tests_SOURCES += \
	tests/unit/common/activity_test.c \
	tests/unit/common/cpu_list_test.c \
	tests/unit/common/file_test.c \
	tests/unit/common/operations_test.c \
	tests/unit/common/proc_test.c \
	tests/unit/common/stack_test.c \
	tests/unit/common/string_table_test.c \
	tests/unit/common/text_test.c \
	tests/unit/common/work_queue_test.c

libvecmond_a_SOURCES += \
	common/cpu_list.c \
	common/file.c \
	common/mix.c \
	common/problem.c \
	common/proc.c \
	common/site.c \
	common/string_list.c \
	common/text.c \
	common/thread.c \
	common/vocabulary.c

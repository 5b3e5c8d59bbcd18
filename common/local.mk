libvecmond_a_SOURCES += \
	common/cpu_list.c \
	common/file.c \
	common/mix.c \
	common/problem.c \
	common/proc.c \
	common/text.c \
	common/vocabulary.c

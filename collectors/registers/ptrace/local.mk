libvecmond_a_SOURCES += \
	collectors/registers/ptrace/ptrace_backend.c collectors/registers/ptrace/ptrace_backend.h \
	collectors/registers/ptrace/stop.c collectors/registers/ptrace/stop.h \
	collectors/registers/ptrace/thread_list.c collectors/registers/ptrace/thread_list.h

libvecmond_a_SOURCES += \
	daemon/resolver/code_names.c daemon/resolver/code_names.h \
	daemon/resolver/known_files.c daemon/resolver/known_files.h \
	daemon/resolver/lookup_worker.c daemon/resolver/lookup_worker.h \
	daemon/resolver/mapped_image.c daemon/resolver/mapped_image.h \
	daemon/resolver/perf_map.c daemon/resolver/perf_map.h \
	daemon/resolver/process_files.c daemon/resolver/process_files.h \
	daemon/resolver/resolver.c daemon/resolver/resolver.h \
	daemon/resolver/script.c daemon/resolver/script.h \
	daemon/resolver/work_queue.c daemon/resolver/work_queue.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/resolver/perf_map_test.c \
	tests/unit/daemon/resolver/resolver_test.c \
	tests/unit/daemon/resolver/script_test.c \
	tests/unit/daemon/resolver/sites_test.c

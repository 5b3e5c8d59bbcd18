libvecmond_a_SOURCES += \
	daemon/resolver/address_space.c daemon/resolver/address_space.h \
	daemon/resolver/code_cache.c daemon/resolver/code_cache.h \
	daemon/resolver/frame_list.c daemon/resolver/frame_list.h \
	daemon/resolver/frame_names.c daemon/resolver/frame_names.h \
	daemon/resolver/known_files.c daemon/resolver/known_files.h \
	daemon/resolver/mapped_image.c daemon/resolver/mapped_image.h \
	daemon/resolver/perf_map.c daemon/resolver/perf_map.h \
	daemon/resolver/process_code.c daemon/resolver/process_code.h \
	daemon/resolver/process_files.c daemon/resolver/process_files.h \
	daemon/resolver/resolver.c daemon/resolver/resolver.h \
	daemon/resolver/runtimes/cpython.c daemon/resolver/runtimes/cpython.h \
	daemon/resolver/runtimes/cpython_frames.c \
	daemon/resolver/runtimes/frame_reader.h \
	daemon/resolver/runtimes/jit_image.c daemon/resolver/runtimes/jit_image.h \
	daemon/resolver/runtimes/jit_index.c daemon/resolver/runtimes/jit_index.h \
	daemon/resolver/runtimes/memory_reader.h \
	daemon/resolver/runtimes/readers.c \
	daemon/resolver/script.c daemon/resolver/script.h \
	daemon/resolver/site_naming.c \
	daemon/resolver/stack_naming.c \
	daemon/resolver/symbolizer_client.c daemon/resolver/symbolizer_client.h \
	daemon/resolver/unwind/epilogue.c daemon/resolver/unwind/epilogue.h \
	daemon/resolver/unwind/epilogue_arm64.c \
	daemon/resolver/unwind/machine.h \
	daemon/resolver/unwind/unwind.c daemon/resolver/unwind/unwind.h \
	daemon/resolver/worker.c daemon/resolver/worker.h

if X86_64
libvecmond_a_SOURCES += daemon/resolver/unwind/epilogue_x86.c
endif

tests_unit_tests_SOURCES += \
	tests/unit/daemon/resolver/caller_test.c \
	tests/unit/daemon/resolver/jit_test.c \
	tests/unit/daemon/resolver/perf_map_test.c \
	tests/unit/daemon/resolver/resolver_test.c \
	tests/unit/daemon/resolver/script_test.c \
	tests/unit/daemon/resolver/sites_test.c \
	tests/unit/daemon/resolver/unwind/unwind_test.c

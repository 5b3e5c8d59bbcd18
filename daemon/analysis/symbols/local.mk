libvecmond_a_SOURCES += \
	daemon/analysis/cgroup_name.c daemon/analysis/cgroup_name.h \
	daemon/analysis/symbols/elf_file.c daemon/analysis/symbols/elf_file.h \
	daemon/analysis/symbols/inquiry.c daemon/analysis/symbols/inquiry.h \
	daemon/analysis/symbols/process_files.c daemon/analysis/symbols/process_files.h \
	daemon/analysis/symbols/resolver.c daemon/analysis/symbols/resolver.h \
	daemon/analysis/symbols/script.c daemon/analysis/symbols/script.h \
	daemon/analysis/symbols/symbolizer.c daemon/analysis/symbols/symbolizer.h \
	daemon/analysis/workload_names.c daemon/analysis/workload_names.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/analysis/symbols/resolver_test.c \
	tests/unit/daemon/analysis/symbols/script_test.c \
	tests/unit/daemon/analysis/symbols/sites_test.c \
	tests/unit/daemon/analysis/workload_names_test.c

if FUZZERS
check_PROGRAMS += tests/fuzz/elf tests/fuzz/names
tests_fuzz_elf_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_names_LDFLAGS = -fsanitize=fuzzer
endif

EXTRA_DIST += tests/fuzz/seeds/elf tests/fuzz/seeds/names
dist_doc_DATA += docs/attribution.md

libvecmond_a_SOURCES += \
	daemon/analysis/cgroup_name.c daemon/analysis/cgroup_name.h \
	daemon/analysis/symbols/elf_file.c daemon/analysis/symbols/elf_file.h \
	daemon/analysis/symbols/inquiry.c daemon/analysis/symbols/inquiry.h \
	daemon/analysis/symbols/process_files.c daemon/analysis/symbols/process_files.h \
	daemon/analysis/symbols/resolver.c daemon/analysis/symbols/resolver.h \
	daemon/analysis/symbols/script.c daemon/analysis/symbols/script.h \
	daemon/analysis/symbols/symbolizer.c daemon/analysis/symbols/symbolizer.h \
	daemon/analysis/workload_names.c daemon/analysis/workload_names.h

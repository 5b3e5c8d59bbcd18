libvecmond_a_SOURCES += \
	daemon/analysis/analysis.c daemon/analysis/analysis.h \
	daemon/analysis/baselines.c daemon/analysis/baselines.h \
	daemon/analysis/casework.c \
	daemon/analysis/cgroup_name.c daemon/analysis/cgroup_name.h \
	daemon/analysis/hot_sites.c daemon/analysis/hot_sites.h \
	daemon/analysis/inquiries.c \
	daemon/analysis/internal.h \
	daemon/analysis/label_sets.c daemon/analysis/label_sets.h \
	daemon/analysis/ledger.c daemon/analysis/ledger.h \
	daemon/analysis/processes.c daemon/analysis/processes.h \
	daemon/analysis/report.c \
	daemon/analysis/rules/blame.c daemon/analysis/rules/blame.h \
	daemon/analysis/rules/diagnosis.h \
	daemon/analysis/rules/episode.c daemon/analysis/rules/episode.h \
	daemon/analysis/rules/examination.c daemon/analysis/rules/examination.h \
	daemon/analysis/rules/fallback.c daemon/analysis/rules/fallback.h \
	daemon/analysis/rules/fp_mode.c daemon/analysis/rules/fp_mode.h \
	daemon/analysis/rules/trial.c daemon/analysis/rules/trial.h \
	daemon/analysis/spot.c daemon/analysis/spot.h \
	daemon/analysis/symbols/elf_file.c daemon/analysis/symbols/elf_file.h \
	daemon/analysis/symbols/inquiry.c daemon/analysis/symbols/inquiry.h \
	daemon/analysis/symbols/known_files.c daemon/analysis/symbols/known_files.h \
	daemon/analysis/symbols/process_files.c daemon/analysis/symbols/process_files.h \
	daemon/analysis/symbols/resolver.c daemon/analysis/symbols/resolver.h \
	daemon/analysis/symbols/script.c daemon/analysis/symbols/script.h \
	daemon/analysis/symbols/symbolizer.c daemon/analysis/symbols/symbolizer.h \
	daemon/analysis/symbols/symbolizer_client.c \
	daemon/analysis/wording.c daemon/analysis/wording.h \
	daemon/analysis/workload_names.c daemon/analysis/workload_names.h

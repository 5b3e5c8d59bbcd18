libvecmond_a_SOURCES += \
	daemon/analysis/admission.c daemon/analysis/admission.h \
	daemon/analysis/analysis.c daemon/analysis/analysis.h \
	daemon/analysis/analysis_state.h daemon/analysis/asker.h \
	daemon/analysis/baselines.c daemon/analysis/baselines.h \
	daemon/analysis/comparison.c daemon/analysis/comparison.h \
	daemon/analysis/finding_site.c daemon/analysis/finding_site.h \
	daemon/analysis/counted_work.c \
	daemon/analysis/counted_work.h \
	daemon/analysis/finding_stack.c daemon/analysis/finding_stack.h \
	daemon/analysis/finding_table.c daemon/analysis/finding_table.h \
	daemon/analysis/finding_updates.c daemon/analysis/finding_updates.h \
	daemon/analysis/imbalance.c daemon/analysis/imbalance.h \
	daemon/analysis/job_account.c daemon/analysis/job_account.h \
	daemon/analysis/job_run.h daemon/analysis/moment.h \
	daemon/analysis/job_losses.c daemon/analysis/job_losses.h \
	daemon/analysis/job_series.c daemon/analysis/job_series.h \
	daemon/analysis/job_stall.c daemon/analysis/job_stall.h \
	daemon/analysis/job_summary.c daemon/analysis/job_summary.h \
	daemon/analysis/job_table.c daemon/analysis/job_table.h \
	daemon/analysis/jobs.c daemon/analysis/jobs.h \
	daemon/analysis/label_sets.c daemon/analysis/label_sets.h \
	daemon/analysis/lookup_schedule.c daemon/analysis/lookup_schedule.h \
	daemon/analysis/oversubscription.c daemon/analysis/oversubscription.h \
	daemon/analysis/pooled_health.c daemon/analysis/pooled_health.h \
	daemon/analysis/process.c daemon/analysis/process.h \
	daemon/analysis/process_table.c daemon/analysis/process_table.h \
	daemon/analysis/program_diagnosis.c daemon/analysis/program_diagnosis.h \
	daemon/analysis/programs.c daemon/analysis/programs.h \
	daemon/analysis/snapshot_records.c daemon/analysis/snapshot_records.h \
	daemon/analysis/wide_code.c daemon/analysis/wide_code.h

tests_unit_tests_SOURCES += \
	tests/unit/daemon/analysis/job_account_test.c \
	tests/unit/daemon/analysis/job_series_test.c \
	tests/unit/daemon/analysis/job_stall_test.c \
	tests/unit/daemon/analysis/job_rig.c tests/unit/daemon/analysis/job_rig.h \
	tests/unit/daemon/analysis/jobs_test.c \
	tests/unit/daemon/analysis/finding_table_test.c
if X86_64
tests_unit_tests_SOURCES += \
	tests/unit/daemon/analysis/analysis_x86_test.c \
	tests/unit/daemon/analysis/peers_x86_test.c \
	tests/unit/daemon/analysis/rig.h tests/unit/daemon/analysis/rig_x86.c
endif

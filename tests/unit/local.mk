TESTS = tests/unit-tests
AM_TESTS_ENVIRONMENT = export srcdir=$(abs_srcdir);

check_PROGRAMS += tests/unit-tests
tests_unit_tests_LDADD = $(LDADD) $(CHECK_LIBS)
tests_unit_tests_SOURCES = \
	tests/fakes/scripted_perf.c \
	tests/fakes/simd_encoder.c tests/fakes/simd_encoder.h \
	tests/unit/collectors/counters/counters_test.c \
	tests/unit/collectors/counters/precise_test.c \
	tests/unit/collectors/counters/rig.c tests/unit/collectors/counters/rig.h \
	tests/unit/collectors/counters/scaler_test.c \
	tests/unit/collectors/counters/spelling_test.c \
	tests/unit/collectors/counters/table_test.c \
	tests/unit/collectors/counters/task_counters_test.c \
	tests/unit/collectors/host/host_test.c \
	tests/unit/collectors/inspect/arm64_binutils_test.c \
	tests/unit/collectors/inspect/arm64_test.c \
	tests/unit/collectors/inspect/scene.c tests/unit/collectors/inspect/scene.h \
	tests/unit/collectors/registers/choice_test.c \
	tests/unit/collectors/registers/pace_test.c \
	tests/unit/collectors/registers/perf_sample_test.c \
	tests/unit/collectors/registers/sampler_test.c \
	tests/unit/collectors/registers/saved_state_test.c \
	tests/unit/common/cpu_list_test.c \
	tests/unit/common/file_test.c \
	tests/unit/common/proc_test.c \
	tests/unit/common/text_test.c \
	tests/unit/config/address_test.c \
	tests/unit/config/reference_test.c \
	tests/unit/config/settings_test.c \
	tests/unit/daemon/analysis/ledger_test.c \
	tests/unit/daemon/analysis/rules/episode_test.c \
	tests/unit/daemon/analysis/rules/fallback_test.c \
	tests/unit/daemon/analysis/rules/fp_mode_test.c \
	tests/unit/daemon/analysis/rules/thresholds.h \
	tests/unit/daemon/analysis/symbols/resolver_test.c \
	tests/unit/daemon/analysis/symbols/script_test.c \
	tests/unit/daemon/analysis/symbols/sites_test.c \
	tests/unit/daemon/analysis/workload_names_test.c \
	tests/unit/daemon/history_test.c \
	tests/unit/daemon/json_test.c \
	tests/unit/daemon/server/exposition_test.c \
	tests/unit/daemon/server/headers_test.c \
	tests/unit/daemon/server/metrics_test.c \
	tests/unit/daemon/server/reference_test.c \
	tests/unit/daemon/server/sample.c tests/unit/daemon/server/sample.h \
	tests/unit/daemon/server/supervisor_test.c \
	tests/unit/daemon/server/users_test.c \
	tests/unit/daemon/server/wire_test.c \
	tests/unit/daemon/silence_test.c \
	tests/unit/daemon/state_file_test.c \
	tests/unit/daemon/top_test.c \
	tests/unit/main.c \
	tests/unit/unit.h

if REGISTERS
tests_unit_tests_SOURCES += \
	tests/unit/collectors/registers/perf_kernel_test.c \
	tests/unit/collectors/registers/perf_ring_test.c
endif

if X86_64
tests_unit_tests_SOURCES += \
	tests/unit/collectors/inspect/x86_classes_test.c \
	tests/unit/collectors/inspect/x86_lanes_test.c \
	tests/unit/daemon/analysis/analysis_x86_test.c
endif

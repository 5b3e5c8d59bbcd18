libvecmond_a_SOURCES += \
	collectors/counters/cpu_totals.c collectors/counters/cpu_totals.h \
	collectors/counters/cpu_counters.c collectors/counters/cpu_counters.h \
	collectors/counters/tables/built_in_tables.h \
	collectors/counters/counters.c \
	collectors/counters/tables/event_names.c \
	collectors/counters/known_loops.c collectors/counters/known_loops.h \
	collectors/counters/libperf.c \
	collectors/counters/perf_ops.h \
	collectors/counters/plan/perf_request.h \
	collectors/counters/plan/plan.c collectors/counters/plan/plan.h \
	collectors/counters/plan/plan_builder.c \
	collectors/counters/plan/turns.c collectors/counters/plan/turns.h \
	collectors/counters/precise.c collectors/counters/precise.h \
	collectors/counters/count_records.c collectors/counters/count_records.h \
	collectors/counters/scaler.c collectors/counters/scaler.h \
	collectors/counters/self_test.c collectors/counters/self_test.h \
	collectors/counters/plan/spelling.c collectors/counters/plan/spelling.h \
	collectors/counters/status.c \
	collectors/counters/tables/table_parser.c \
	collectors/counters/tables/tables.c \
	collectors/counters/task_counters.c

if X86_64
libvecmond_a_SOURCES += collectors/counters/known_loops_x86.c
else
if ARM64
libvecmond_a_SOURCES += collectors/counters/known_loops_arm64_native.c
else
libvecmond_a_SOURCES += collectors/counters/known_loops_baseline.c
endif
endif

nodist_libvecmond_a_SOURCES += collectors/counters/tables/built_in_tables.c
CLEANFILES += collectors/counters/tables/built_in_tables.c
EXTRA_DIST += build-aux/embed-events.sh build-aux/events-page.py

collectors/counters/tables/built_in_tables.c: build-aux/embed-events.sh $(dist_events_DATA)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SHELL) $^ >$@.part && mv $@.part $@

tests_unit_tests_SOURCES += \
	tests/unit/collectors/counters/counters_test.c \
	tests/unit/collectors/counters/plan/spelling_test.c \
	tests/unit/collectors/counters/precise_test.c \
	tests/unit/collectors/counters/rig.c tests/unit/collectors/counters/rig.h \
	tests/unit/collectors/counters/scaler_test.c \
	tests/unit/collectors/counters/tables/table_test.c \
	tests/unit/collectors/counters/task_counters_test.c \
	tests/unit/collectors/counters/turns_test.c

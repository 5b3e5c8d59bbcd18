libvecmond_a_SOURCES += \
	collectors/counters/account.c collectors/counters/account.h \
	collectors/counters/bank.c collectors/counters/bank.h \
	collectors/counters/built_in_tables.h \
	collectors/counters/counter_check.c \
	collectors/counters/counters.c \
	collectors/counters/event_names.c \
	collectors/counters/known_loops.c collectors/counters/known_loops.h \
	collectors/counters/libperf.c \
	collectors/counters/perf_ops.h \
	collectors/counters/plan.c collectors/counters/plan.h \
	collectors/counters/plan_builder.c collectors/counters/plan_builder.h \
	collectors/counters/plan_extras.c \
	collectors/counters/precise.c collectors/counters/precise.h \
	collectors/counters/report.c collectors/counters/report.h \
	collectors/counters/scaler.c collectors/counters/scaler.h \
	collectors/counters/self_test.c collectors/counters/self_test.h \
	collectors/counters/spelling.c collectors/counters/spelling.h \
	collectors/counters/status.c \
	collectors/counters/table_parser.c \
	collectors/counters/table_words.c collectors/counters/table_words.h \
	collectors/counters/tables.c \
	collectors/counters/task_counters.c

if X86_64
libvecmond_a_SOURCES += collectors/counters/known_loops_x86.c
else
libvecmond_a_SOURCES += collectors/counters/known_loops_baseline.c
endif

nodist_libvecmond_a_SOURCES = collectors/counters/built_in_tables.c
CLEANFILES += collectors/counters/built_in_tables.c
EXTRA_DIST += build-aux/embed-events.sh build-aux/events-page.py

collectors/counters/built_in_tables.c: build-aux/embed-events.sh $(dist_events_DATA)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SHELL) $^ >$@.part && mv $@.part $@

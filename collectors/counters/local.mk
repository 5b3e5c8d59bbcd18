libvecmond_a_SOURCES += \
	collectors/counters/bank.c collectors/counters/bank.h \
	collectors/counters/built_in_tables.h \
	collectors/counters/counter_check.c \
	collectors/counters/counters.c \
	collectors/counters/event_names.c \
	collectors/counters/known_loops.c collectors/counters/known_loops.h \
	collectors/counters/ledger.c collectors/counters/ledger.h \
	collectors/counters/libperf.c collectors/counters/perf_ops.h \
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
	collectors/counters/task_counters.c \
	collectors/host/access.c \
	collectors/host/host.c \
	collectors/host/identity.c collectors/host/identity.h \
	daemon/commands/doctor/diagnosis.h \
	daemon/commands/doctor/diagnosis_json.c \
	daemon/commands/doctor/diagnosis_text.c \
	daemon/commands/doctor/doctor.c \
	daemon/commands/doctor/examine.c \
	daemon/commands/doctor/patient.c daemon/commands/doctor/patient.h \
	daemon/commands/list/list.c \
	daemon/commands/list/listing.c daemon/commands/list/listing.h \
	daemon/commands/list/listing_json.c \
	daemon/commands/list/listing_text.c \
	daemon/commands/output.c daemon/commands/output.h

if X86_64
libvecmond_a_SOURCES += collectors/counters/known_loops_x86.c
else
libvecmond_a_SOURCES += collectors/counters/known_loops_baseline.c
endif

# The first table that fits a CPU is taken, so the catch-all for Arm comes last. They are installed
# as examples for an operator's own.
eventsdir = $(docdir)/events
dist_events_DATA = \
	config/events/ampereone.events \
	config/events/broadwell.events \
	config/events/bulldozer.events \
	config/events/core2.events \
	config/events/crestmont.events \
	config/events/goldencove.events \
	config/events/gracemont.events \
	config/events/haswell.events \
	config/events/icelake.events \
	config/events/ivybridge.events \
	config/events/k10.events \
	config/events/lioncove.events \
	config/events/nehalem.events \
	config/events/neoverse-n1.events \
	config/events/neoverse-n2.events \
	config/events/neoverse-v1.events \
	config/events/power10.events \
	config/events/power9.events \
	config/events/sandybridge.events \
	config/events/sapphirerapids.events \
	config/events/skylake.events \
	config/events/skylakex.events \
	config/events/skymont.events \
	config/events/zen1.events \
	config/events/zen2.events \
	config/events/zen4.events \
	config/events/zen5.events \
	config/events/armv8.events

nodist_libvecmond_a_SOURCES = collectors/counters/built_in_tables.c
CLEANFILES += collectors/counters/built_in_tables.c
EXTRA_DIST += build-aux/embed-events.sh build-aux/events-page.py
dist_doc_DATA += docs/counters.md docs/events.md

collectors/counters/built_in_tables.c: build-aux/embed-events.sh $(dist_events_DATA)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(SHELL) $^ >$@.part && mv $@.part $@

fake_sources += tests/fakes/scripted_perf.c tests/fakes/scripted_perf.h

tests_unit_tests_SOURCES += \
	tests/fakes/scripted_perf.c \
	tests/unit/collectors/counters/counters_test.c \
	tests/unit/collectors/counters/precise_test.c \
	tests/unit/collectors/counters/rig.c tests/unit/collectors/counters/rig.h \
	tests/unit/collectors/counters/scaler_test.c \
	tests/unit/collectors/counters/spelling_test.c \
	tests/unit/collectors/counters/table_test.c \
	tests/unit/collectors/counters/task_counters_test.c \
	tests/unit/collectors/host/host_test.c

check_PROGRAMS += tests/workloads/pinned_reference
tests_workloads_pinned_reference_LDADD =

if FUZZERS
check_PROGRAMS += tests/fuzz/event_table
tests_fuzz_event_table_LDFLAGS = -fsanitize=fuzzer
endif
EXTRA_DIST += tests/fuzz/seeds/event_table

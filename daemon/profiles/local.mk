libvecmond_a_SOURCES += \
	daemon/profiles/callers.c daemon/profiles/callers.h \
	daemon/profiles/code_time.c daemon/profiles/code_time.h \
	daemon/profiles/core_speeds.h \
	daemon/profiles/forecast.c daemon/profiles/forecast.h \
	daemon/profiles/file_gains.c daemon/profiles/file_gains.h \
	daemon/profiles/function_names.c daemon/profiles/function_names.h \
	daemon/profiles/function_site.c daemon/profiles/function_site.h \
	daemon/profiles/function_times.c daemon/profiles/function_times.h \
	daemon/profiles/gains.c daemon/profiles/gains.h \
	daemon/profiles/hot_code.c daemon/profiles/hot_code.h \
	daemon/profiles/loop_notes.c daemon/profiles/loop_notes.h \
	daemon/profiles/next_step.c daemon/profiles/next_step.h \
	daemon/profiles/opportunities.c daemon/profiles/opportunities.h \
	daemon/profiles/process_profile.c daemon/profiles/process_profile.h \
	daemon/profiles/profiler.c daemon/profiles/profiler.h \
	daemon/profiles/slow_libraries.c daemon/profiles/slow_libraries.h \
	daemon/profiles/step_words.c \
	daemon/profiles/table_rows.c daemon/profiles/table_rows.h \
	daemon/profiles/table_samples.c \
	daemon/profiles/vector_unit.c daemon/profiles/vector_unit.h \
	daemon/profiles/waiting.c daemon/profiles/waiting.h \
	daemon/profiles/waiting_advice.c daemon/profiles/waiting_advice.h \
	daemon/profiles/window.c daemon/profiles/window.h

if X86_64
libvecmond_a_SOURCES += daemon/profiles/core_speeds_x86.c
else
libvecmond_a_SOURCES += daemon/profiles/no_core_speeds.c
endif

tests_unit_tests_SOURCES += \
	tests/unit/daemon/profiles/callers_test.c \
	tests/unit/daemon/profiles/function_times_test.c \
	tests/unit/daemon/profiles/table_rig.c tests/unit/daemon/profiles/table_rig.h \
	tests/unit/daemon/profiles/waiting_test.c \
	tests/unit/daemon/profiles/window_test.c
tests_unit_tests_SOURCES += \
	tests/unit/daemon/profiles/forecast_test.c \
	tests/unit/daemon/profiles/gains_test.c \
	tests/unit/daemon/profiles/loop_rig.c tests/unit/daemon/profiles/loop_rig.h
tests_unit_tests_SOURCES += tests/unit/daemon/profiles/profiler_test.c

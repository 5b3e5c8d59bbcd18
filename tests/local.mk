EXTRA_DIST += pytest.ini tests/e2e tests/guests tests/monitoring \
	tests/recordings/README.md tests/recordings/labels tests/recordings/amd-26-2

test-programs: all
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

check_PROGRAMS += tests/routes
tests_routes_SOURCES = tests/drivers/routes.c

# The real program on a scripted machine.
check_PROGRAMS += tests/vecmond-scripted
tests_vecmond_scripted_SOURCES = \
	tests/fakes/main.c \
	tests/fakes/scripted_perf.c tests/fakes/scripted_perf.h \
	tests/fakes/scripted_registers.c tests/fakes/scripted_registers.h

# The sampler by itself, and the real program, with a kernel that has perf's SIMD fields.
if REGISTERS
simd_kernel_sources = tests/fakes/simd_encoder.c tests/fakes/simd_kernel.c tests/fakes/simd_kernel.h
check_PROGRAMS += tests/sampler-driver tests/vecmond-simd
tests_sampler_driver_SOURCES = tests/drivers/sampler_driver.c \
	tests/drivers/landmark_check.c tests/drivers/landmark_check.h $(simd_kernel_sources)
check_PROGRAMS += tests/corpus-recorder
tests_corpus_recorder_SOURCES = tests/recordings/recorder.c tests/recordings/recording.c
tests_vecmond_simd_SOURCES = tests/drivers/simd_main.c $(simd_kernel_sources)
endif

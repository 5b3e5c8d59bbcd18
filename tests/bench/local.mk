check_PROGRAMS += tests/workloads/failing_malloc.so
tests_workloads_failing_malloc_so_SOURCES = tests/workloads/failing_malloc.c
tests_workloads_failing_malloc_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_workloads_failing_malloc_so_LDFLAGS = -shared
tests_workloads_failing_malloc_so_LDADD =

check_PROGRAMS += tests/bench/bare_server tests/bench/victim
tests_bench_victim_LDADD =
EXTRA_DIST += tests/bench/packages $(addprefix tests/bench/,bench.py detection.py footprint.py \
	interference.py report.py series.py subjects.py)

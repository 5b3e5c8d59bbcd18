check_PROGRAMS += tests/bench/bare_server tests/bench/victim
tests_bench_victim_LDADD =
EXTRA_DIST += tests/bench/packages $(addprefix tests/bench/,bench.py detection.py footprint.py \
	interference.py report.py series.py subjects.py)

check_PROGRAMS += tests/bench/bare_server tests/bench/stack_driver tests/bench/victim
tests_bench_victim_LDADD =
EXTRA_DIST += tests/bench/packages $(addprefix tests/bench/,advice.py profiling.py bench.py detection.py footprint.py \
	interference.py report.py series.py stacks.py subjects.py)

check_PROGRAMS += tests/bench/lockstep
tests_bench_lockstep_SOURCES = tests/bench/stat_lockstep.c
tests_bench_lockstep_LDADD =
EXTRA_DIST += tests/bench/jobs.py tests/bench/stat_cost.py

if X86_64
check_PROGRAMS += tests/bench/replay_driver
tests_bench_replay_driver_SOURCES = tests/bench/replay_driver_x86.c
endif
EXTRA_DIST += tests/bench/flops.py tests/bench/known
EXTRA_DIST += tests/bench/answers.py tests/bench/fleet.py
EXTRA_DIST += $(addprefix tests/bench/,advice_owners.py advice_programs.py)

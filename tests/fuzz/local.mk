EXTRA_DIST += tests/fuzz/damage.h tests/fuzz/run.sh tests/fuzz/seeds

if FUZZERS
check_PROGRAMS += tests/fuzz/elf
tests_fuzz_elf_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/event_table
tests_fuzz_event_table_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/headers
tests_fuzz_headers_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/history
tests_fuzz_history_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/inspect
tests_fuzz_inspect_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/jit_list
tests_fuzz_jit_list_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/names
tests_fuzz_names_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/policy
tests_fuzz_policy_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/python_chain
tests_fuzz_python_chain_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/profile
tests_fuzz_profile_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/replay
tests_fuzz_replay_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/settings
tests_fuzz_settings_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/snapshot
tests_fuzz_snapshot_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/cpython
tests_fuzz_cpython_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/perf_map
tests_fuzz_perf_map_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/stack_symbol
tests_fuzz_stack_symbol_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/unwind
tests_fuzz_unwind_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/state
tests_fuzz_state_LDFLAGS = -fsanitize=fuzzer
tests_fuzz_snapshot_SOURCES = tests/fuzz/snapshot.c tests/fakes/sample_snapshot.c
if REGISTERS
check_PROGRAMS += tests/fuzz/perf_sample
tests_fuzz_perf_sample_LDFLAGS = -fsanitize=fuzzer
check_PROGRAMS += tests/fuzz/xsave
tests_fuzz_xsave_LDFLAGS = -fsanitize=fuzzer
endif
endif

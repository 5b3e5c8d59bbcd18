#!/bin/bash
# Runs fuzz targets, one on each CPU: run.sh BUILD-FOLDER [SECONDS [TARGET]...]
# Without a time, each makes a fixed number of runs from a fixed seed, so the result repeats.
set -euo pipefail
export build=$1 seconds=${2:-}
targets=("${@:3}")
if ((${#targets[@]} == 0)); then
	for source in tests/fuzz/*.c; do targets+=("$(basename "$source" .c)"); done
fi

fuzz() {
	local work=$build/fuzz-work/$1 limit=("-max_total_time=$seconds")
	if [[ -z $seconds ]]; then
		limit=(-runs=20000 -seed=1)
		rm -rf "$work"
	fi
	mkdir -p "$work/corpus"
	if ! "$build/tests/fuzz/$1" "${limit[@]}" -timeout=30 -artifact_prefix="$work/" \
		"$work/corpus" tests/fuzz/seeds/"$1"*/ >"$work/log" 2>&1; then
		tail -n 60 "$work/log"
		return 1
	fi
	echo "fuzz $1: $(grep '^Done' "$work/log")"
}
export -f fuzz
# shellcheck disable=SC2016 # The inner shell expands it.
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -n 1 bash -O nullglob -c 'fuzz "$0"'

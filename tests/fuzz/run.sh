#!/bin/bash
# Runs fuzz targets: run.sh BUILD-FOLDER [SECONDS [TARGET]...]
# Without a time, each makes a fixed number of runs from a fixed seed, so the result repeats.
set -euo pipefail
shopt -s nullglob
build=$1
limit=(-runs=20000 -seed=1)
(($# < 2)) || limit=("-max_total_time=$2")
targets=("${@:3}")
if ((${#targets[@]} == 0)); then
	for source in tests/fuzz/*.c; do targets+=("$(basename "$source" .c)"); done
fi

for target in "${targets[@]}"; do
	work=$build/fuzz-work/$target
	(($# >= 2)) || rm -rf "$work"
	mkdir -p "$work/corpus"
	if ! "$build/tests/fuzz/$target" "${limit[@]}" -timeout=30 -artifact_prefix="$work/" \
		"$work/corpus" tests/fuzz/seeds/"$target"*/ >"$work/log" 2>&1; then
		tail -n 60 "$work/log"
		exit 1
	fi
	echo "fuzz $target: $(grep '^Done' "$work/log")"
done

#!/bin/bash
# Lints the given files, or every file in the repository. Needs a built tree in build/.
set -euo pipefail
cd "$(dirname "$0")/.."

if (($#)); then
	files=$(printf '%s\n' "$@")
else
	files=$(git ls-files --cached --others --exclude-standard)
fi

# lint PATTERN COMMAND...: runs the command on the files that match.
lint() {
	{ grep -E "$1" <<<"$files" || true; } | xargs -r "${@:2}"
}

# Code for another target is checked as that target.
tidy() {
	local target=()
	case $1 in
	*.bpf.c) target=(-target bpf "-I/usr/include/$(gcc -print-multiarch)" -D__TARGET_ARCH_x86) ;;
	*arm64*_native.c) target=(-target aarch64-linux-gnu -march=armv8.2-a+sve) ;;
	*x86*) [[ $(uname -m) = x86_64 ]] || return 0 ;;
	esac
	local output
	# shellcheck disable=SC2086 # FLAGS is a list of words.
	output=$(clang-tidy --quiet "$1" -- $FLAGS "${target[@]}" 2>&1) || {
		echo "$output"
		return 1
	}
}
export -f tidy
FLAGS=$(make -s -C build print-flags)
export FLAGS

lint '\.[ch]$' clang-format --dry-run -Werror
lint '\.sh$|^\.ci/run$|\.(bash|postinst|postrm|prerm)$' shellcheck -x
lint '\.py$' /usr/bin/python3 -m flake8
lint '^(build-aux|packaging)/.*\.py$' /usr/bin/python3 -m mypy --strict --cache-dir=/dev/null
lint '^daemon/server/web/.*\.js$' build-aux/lint-web.sh
# shellcheck disable=SC2016 # The inner shell expands it.
lint '\.c$' -P "$(nproc)" -n 1 bash -c 'tidy "$0"'

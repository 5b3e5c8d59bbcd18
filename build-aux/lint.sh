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

# Code for another target is checked as that target. clang-tidy is slow, so a pass is remembered
# under a hash of all that decides it: the tool, its settings, and the file with its headers.
tidy() {
	local flags sources passed output
	read -ra flags <<<"$FLAGS"
	# A tenth of the analyzer's usual effort for each function keeps a first run to minutes.
	flags+=(-Xclang -analyzer-config -Xclang max-nodes=22500)
	case $1 in
	*.bpf.c) flags+=(-target bpf "-I/usr/include/$(gcc -print-multiarch)" -D__TARGET_ARCH_x86) ;;
	*arm64*_native.c) flags+=(-target aarch64-linux-gnu -march=armv8.2-a+sve) ;;
	*x86*) [[ $(uname -m) = x86_64 ]] || return 0 ;;
	esac
	sources=$(clang -M -MT '' "${flags[@]}" "$1") || return 1
	passed=$PASSED/$(tr -d '\\:' <<<"$sources" | xargs cat | cat - <(echo "$TOOL") |
		sha256sum | cut -d' ' -f1)
	[[ ! -e $passed ]] || return 0
	output=$(clang-tidy-19 --quiet "$1" -- "${flags[@]}" 2>&1) || {
		echo "$output"
		return 1
	}
	touch "$passed"
}
export -f tidy
PASSED=${VECMOND_CACHE:-build}/clang-tidy-passed/$(clang -dumpversion)
export PASSED
mkdir -p "$PASSED"
TOOL=$(clang-tidy-19 --version | grep version; declare -f tidy; cat .clang-tidy)
FLAGS=$(make -s -C build print-flags)
export TOOL FLAGS

lint '\.[ch]$' clang-format-19 --dry-run -Werror
lint '\.[ch]$' build-aux/lint-includes.py build-aux/includes
lint '\.sh$|^\.ci/run$|\.(bash|postinst|postrm|prerm)$' shellcheck -x
lint '\.py$' /usr/bin/python3 -m flake8
lint '^(build-aux|packaging)/.*\.py$' /usr/bin/python3 -m mypy --strict --cache-dir=/dev/null
lint '^daemon/server/web/.*\.js$' build-aux/lint-web.sh
# shellcheck disable=SC2016 # The inner shell expands it.
lint '\.c$' -P "$(nproc)" -n 1 bash -c 'tidy "$0"'

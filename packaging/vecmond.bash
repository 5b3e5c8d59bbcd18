# Bash completion for vecmond(8). Options, settings and events come from the program itself, so
# they always match the installed version.

_vecmond_options() {
	"$@" --help 2>/dev/null | grep -oE -- '--[a-z][a-z.-]*[a-z]' | sort -u
}

_vecmond_settings() {
	"$1" check --config /dev/null 2>/dev/null |
		awk -F '[][ =]+' '/^\[/ { section = $2 } /^[a-z]/ { print section "." $1 "=" }'
}

_vecmond_events() {
	"$1" list --json 2>/dev/null |
		awk -F '"' '$2 == "events" { on = 1 } on && $2 ~ /^(name|alias)$/ { print $4 }' | sort -u
}

_vecmond_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_vecmond() {
	local cur prev words cword split
	_init_completion -s || return

	local program=${words[0]} commands="check doctor job jobs list stat top" command=() i
	[[ $cword -gt 1 && " $commands " == *" ${words[1]} "* ]] && command=("${words[1]}")

	# What follows -- is a command of its own. _command_offset counts in COMP_WORDS.
	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${command[*]} == stat && ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	case $prev in
	--config | --config.file | -o | --output | --save | --baseline | --profile) _filedir ;;
	--fail-on) _vecmond_offer "info warning critical" ;;
	--microarch) _vecmond_offer "$("$program" list --microarchs 2>/dev/null | cut -d ' ' -f 1)" ;;
	-e | --event) _vecmond_offer "$(_vecmond_events "$program")" ;;
	-p | --pid) _pids ;;
	--user) mapfile -t COMPREPLY < <(compgen -u -- "$cur") ;;
	--set)
		_vecmond_offer "$(_vecmond_settings "$program")"
		compopt -o nospace 2>/dev/null
		;;
	--listen | --web.listen-address | --duration | --prometheus | --since | --timeout | --limit) ;;
	*)
		if $split; then
			return
		elif [[ $cword -eq 1 && $cur != -* ]]; then
			_vecmond_offer "$commands"
		else
			_vecmond_offer "$(_vecmond_options "$program" "${command[@]}")"
		fi
		;;
	esac
}

complete -F _vecmond vecmond

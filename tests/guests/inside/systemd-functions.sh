# shellcheck shell=dash
# What the scripts of the systemd guest share.

trap 'journalctl -o short-monotonic -u vecmond.service -u vecmond.socket >/out/journal.log' EXIT

property() {
	systemctl show --value -p "$1" vecmond.service
}

# record NAME [UNIT]: keeps a unit's properties, and shows the script's progress.
record() {
	step "$1"
	systemctl show "${2:-vecmond.service}" >"$1"
}

server_pid() {
	local collector child
	collector=$(property MainPID)
	# shellcheck disable=SC2013 # The file is one line of words.
	for child in $(cat "/proc/$collector/task/$collector/children"); do
		! grep -q internal-server "/proc/$child/cmdline" || echo "$child"
	done
}

# A private library in a home folder is the hardest case for the service's sandbox. Started by the
# loader, the program is mapped as a library is.
start_sick_workload() {
	install -d -m 700 -o nobody /home/trainer
	install -m 700 -o nobody /usr/local/bin/fploop /home/trainer
	systemd-run --quiet --unit=train --uid=nobody -p CPUQuota=15% \
		/lib64/ld-linux-x86-64.so.2 /home/trainer/fploop nan
}

wait_for_finding() {
	wait_for reply_has /api/v1/findings \
		'"kind":"nan"[^{]*"state":"active"[^{]*\{[^}]*"symbol":"multiply_loop'
}

cpu_clock() {
	get /metrics | grep ^vecmond_cpu_clock_seconds_total
}

cpu_clock_is_not() {
	local now
	now=$(cpu_clock) && [ "$now" != "$1" ]
}

next_snapshot() {
	wait_for cpu_clock_is_not "$(cpu_clock)"
}

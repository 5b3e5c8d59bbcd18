# shellcheck shell=dash
# The installed service at work: findings, privileges, clock steps and the watchdog.
# shellcheck source=tests/guests/inside/systemd-functions.sh
. /lab/systemd-functions.sh

cat /proc/sys/kernel/perf_event_paranoid >paranoid
# Emulated arithmetic is slow, so the workload runs little and is sampled often.
mkdir -p /etc/vecmond/vecmond.conf.d
printf '[sampler]\nrate = 199\nbudget = 25%%\n' >/etc/vecmond/vecmond.conf.d/fast.conf
dpkg -i /vecmond.deb
record installed
record installed.socket vecmond.socket

start_sick_workload
wait_for_finding
record train train.service
get /api/v1/findings >findings
get /api/v1/status >sources
get /metrics >scrape
wait_for sh -c 'journalctl -o json VECMOND_KIND=nan >journal-entries && test -s journal-entries'
record sick
collector=$(property MainPID)
cat "/proc/$collector/status" >/out/collector
cat "/proc/$collector/coredump_filter" >coredump-filter
cat "/proc/$collector"/task/*/stat >threads
cat "/proc/$(server_pid)/status" >server
id -u vecmond >uid

# step_clock NAME OFFSET
step_clock() {
	date -s "$2" >/dev/null
	for _ in 1 2 3; do
		next_snapshot
		get /-/healthy >/dev/null
	done
	get /api/v1/findings >"findings.$1"
	get /metrics >"scrape.$1"
	record "$1"
}
step_clock forward '+1 year'
step_clock backward '-2 years'
journalctl -o json VECMOND_KIND=nan >journal-entries.stepped
date -s '+1 year' >/dev/null

sysctl_file=/proc/sys/kernel/perf_event_paranoid
echo 2 >$sysctl_file
mkdir /etc/systemd/system/vecmond.service.d
printf '[Service]\nWatchdogSec=6s\nRestartSec=0\n' >/etc/systemd/system/vecmond.service.d/fast.conf
systemctl daemon-reload
systemctl restart vecmond.service
wait_for_finding
get /api/v1/findings >findings.paranoid-2
cat "/proc/$(property MainPID)/status" >collector.paranoid-2
systemctl stop train.service

property_is_not() {
	[ "$(property "$1")" != "$2" ]
}
wait_for property_is_not WatchdogTimestampMonotonic "$(property WatchdogTimestampMonotonic)"

# freeze NAME PID
freeze() {
	record "before-frozen-$1"
	restarts=$(property NRestarts)
	kill -STOP "$2"
	wait_for property_is_not NRestarts "$restarts"
	wait_for systemctl --quiet is-active vecmond.service
	wait_for get /-/healthy >/dev/null
	record "after-frozen-$1"
	journalctl -u vecmond.service >"journal.frozen-$1"
	[ ! -e "/proc/$2" ]
}
freeze collector "$(property MainPID)"
freeze server "$(server_pid)"

# shellcheck shell=dash
# A cluster of one node, with vecmond under its shipped unit. Ann's job is sick and Bob's is not.

trap 'journalctl -o short-monotonic >/out/journal.log; cp /var/log/slurm/*.log /out' EXIT

as() {
	local user="$1"
	shift
	setpriv --reuid="$user" --regid="$user" --init-groups --reset-env env -C "/home/$user" "$@"
}

# submit USER MODE [OPTION]...: prints the id of a job whose names all hold "USER-secret". The
# program runs in a step, with an environment that claims another job.
submit() {
	local user="$1" mode="$2" folder="/home/$1/$1-secret-folder"
	shift 2
	install -d -m 700 -o "$user" "/home/$user" "$folder"
	install -o "$user" /usr/local/bin/fploop "$folder/$user-secret"
	printf '#!/bin/sh\nsrun nice -n 5 env SLURM_JOB_ID=999 %s %s\n' "$folder/$user-secret" "$mode" \
		>"$folder/$user-secret.sh"
	as "$user" sbatch --parsable "$@" "$folder/$user-secret.sh"
}

node_is_idle() {
	[ "$(sinfo --noheader --format=%T)" = idle ]
}

queue_is_empty() {
	[ -z "$(squeue --noheader)" ]
}

# view USER: keeps what every route tells that user.
view() {
	mkdir "$1"
	while read -r route; do
		as "$1" /lab/busybox wget -q -O - "http://127.0.0.1:9465$route?seconds=1" \
			>"$1/$(echo "$route" | tr / _)" 2>/dev/null || true
	done </lab/routes
}

# follow_cpu JOB FILE: until the job's cgroup goes, keeps its CPU time in the file, in nanoseconds.
# It reads without pause while the job is being ended, so as to miss none.
follow_cpu() {
	local used
	for v1 in /sys/fs/cgroup/cpuacct/slurm*/uid_*/"job_$1"/cpuacct.usage; do
		while read -r used <"$v1"; do
			echo "$used" >"$2"
			[ -e cancelled ] || sleep 0.2
		done
	done
	for v2 in /sys/fs/cgroup/system.slice/*slurmstepd.scope/"job_$1"/cpu.stat; do
		while read -r _ used <"$v2"; do
			echo "${used}000" >"$2"
			[ -e cancelled ] || sleep 0.2
		done
	done
} 2>/dev/null

# has_worked FILE: whether the job has used 15 s of CPU time. Its last tenths of a second are hard to
# measure, and must be well under the 2% by which the test lets the totals differ.
has_worked() {
	[ "$(cat "$1")" -gt 15000000000 ]
} 2>/dev/null

# On a busy host, each command that the epilog runs takes this guest seconds.
sed -i 's/--signal=KILL 20 /--signal=KILL 120 /' /usr/share/vecmond/slurm-epilog.sh

useradd ann
useradd bob
systemctl start vecmond.service
step "vecmond runs"
systemctl is-active slurmctld.service
systemctl is-active slurmd.service
wait_for node_is_idle

healthy=$(submit bob healthy)
sick=$(submit ann nan --array=5 --output=fit-%A_%a.out)
echo "$healthy" >healthy
echo "$sick" >sick
step "jobs are submitted"
wait_for reply_has "/api/v1/jobs?job=$sick" '"verdict":"sick"'
wait_for reply_has "/api/v1/jobs?job=$healthy" '"verdict":"healthy"'
wait_for reply_has /api/v1/findings multiply_loop
step "jobs are judged"
view ann
view bob
get /api/v1/findings >findings

follow_cpu "$healthy" healthy.cpu &
follow_cpu "$sick" sick.cpu &
wait_for has_worked healthy.cpu
wait_for has_worked sick.cpu
touch cancelled
scancel "$healthy" "$sick"
wait_for queue_is_empty
step "jobs have ended"
wait_for node_is_idle
cp "/home/ann/fit-${sick}_5.out" ann.out
cp "/home/bob/slurm-$healthy.out" bob.out
get /api/v1/jobs >ended
as bob vecmond job "$sick" >bob/job 2>&1 || true

if [ -e /lab/alerting.sh ]; then
	# shellcheck source=tests/guests/inside/slurm-alerting.sh
	. /lab/alerting.sh
fi

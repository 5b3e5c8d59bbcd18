#!/bin/sh
# Adds vecmond's summary of a Slurm job to the job's error file, which is slurm-ID.out by default.
# In slurm.conf, or called from an epilog that you already have:
#
#     Epilog=/usr/share/vecmond/slurm-epilog.sh
#
# The job's first node always reports, and the others only what is sick. A sick job that has no
# such file, as under srun or salloc, gets ~/vecmond-ID.txt. Every node also leaves its record in
# ~/.local/state/vecmond/jobs.
#
# Slurm runs this as root, and the owner chooses the paths. So all but the next few lines run as the
# owner, who could do the same by hand, and for a limited time.
PATH=/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin:/opt/slurm/bin

if [ "$1" != --as-owner ]; then
	timeout --signal=KILL 20 \
		setpriv --reuid="$SLURM_JOB_UID" --regid="$SLURM_JOB_GID" --init-groups --reset-env \
		env ${SLURM_CONF:+"SLURM_CONF=$SLURM_CONF"} \
		sh "$0" --as-owner "$SLURM_JOB_ID" "$SLURMD_NODENAME" \
		"${SLURM_JOB_NODELIST:-$SLURM_NODELIST}" </dev/null >/dev/null 2>&1
	# Any other status would drain the node.
	exit 0
fi

job=$2 node=$3 nodes=$4

# With PrologFlags=RunInJob this script is a part of the job, which therefore cannot end yet.
runs_in_the_job() {
	grep -Eq "/job_$job(/|\$)|/step_extern(/|\$)" /proc/self/cgroup
}

# vecmond takes a moment to see that the job has ended.
for _ in 1 2 3 4 5 6 7 8 9 10; do
	record=$(vecmond job --local --json "$job") || exit
	echo "$record" | grep -Eq '"ended":\s*null' || break
	runs_in_the_job && break
	sleep 0.5
done

# From this, `vecmond job` on a login node gives the owner their functions and lines.
vecmond job --keep "$job"

is_sick() {
	echo "$record" | grep -Eq '"verdict":\s*"sick"'
}

is_sick || [ "$(scontrol show hostnames "$nodes" | head -n 1)" = "$node" ] || exit
summary=$(vecmond job --local "$job") || exit

# In one write, since other nodes may be adding theirs.
add_to() {
	printf '\nvecmond: %s\n' "$summary" >>"$1"
}

# For the id of an array, the task that has that id comes first, and then all the others.
details=$(scontrol show job "$job" | sed '/^$/q')

detail() {
	printf '%s\n' "$details" | sed -n "s/^ *$1=//p" | tail -n 1
}

# From Slurm 25.11 on, StdErr is empty if errors go to the output file.
file=$(detail StdErr)
[ -n "$file" ] || file=$(detail StdOut)
if [ -f "$file" ] && [ -w "$file" ]; then
	add_to "$file"
elif is_sick; then
	umask 077
	add_to "$HOME/vecmond-$job.txt"
fi

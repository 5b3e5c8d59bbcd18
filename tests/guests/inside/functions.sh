# shellcheck shell=dash
# What every guest script can call.

# wait_for COMMAND...: repeats a command until it succeeds. The limit counts tries rather than
# time, which keeps passing while a busy host leaves the guest waiting.
wait_for() {
	local tries=600
	until "$@"; do
		tries=$((tries - 1))
		[ $tries -gt 0 ] || { echo "gave up waiting for: $*" >&2 && return 1; }
		sleep 0.2
	done
}

# step TEXT: shows the script's progress.
step() {
	echo "$(cut -d " " -f 1 /proc/uptime) s: $1"
}

# get ROUTE: prints the daemon's reply, and fails unless its status is 200.
get() {
	/lab/busybox wget -q -O - "http://127.0.0.1:9465$1" 2>/dev/null
}

# reply_has ROUTE PATTERN: whether the reply matches an extended regular expression.
reply_has() {
	get "$1" | grep -Eq "$2"
}

# start_daemon [ARGUMENT]...: returns once it is ready. Sets $daemon, and logs to vecmond.log.
start_daemon() {
	vecmond --listen 127.0.0.1:9465 "$@" 2>>/out/vecmond.log &
	daemon=$!
	wait_for ready_or_gone
	kill -0 $daemon
}

ready_or_gone() {
	get /-/ready >/dev/null || ! kill -0 "$daemon" 2>/dev/null
}

# Fails unless the daemon exits with 0.
stop_daemon() {
	kill "$daemon"
	wait "$daemon"
}

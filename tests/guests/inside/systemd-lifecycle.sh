# shellcheck shell=dash
# What an operator does to the service: reload, upgrade, stop, socket activation and purge.
# shellcheck source=tests/guests/inside/systemd-functions.sh
. /lab/systemd-functions.sh

settings=/etc/vecmond/vecmond.conf
bad=/etc/vecmond/vecmond.conf.d/bad.conf

# outcome NAME COMMAND...: keeps an exit status.
outcome() {
	local name="$1" status=0
	shift
	"$@" || status=$?
	echo $status >"$name"
}

dpkg -i /vecmond.deb
record installed
wait_for get /-/ready >/dev/null

printf '[counters]\ndetail = host\n' >>$settings
cp $settings edited-settings
outcome good-reload.exit systemctl reload vecmond.service
wait_for reply_has /metrics '^vecmond_cpu_clock_seconds_total '
get /metrics >good-reload.scrape

printf '[counters]\nintervall = 2s\n' >$bad
outcome bad-reload.exit systemctl reload vecmond.service
wait_for reply_has /metrics '^vecmond_config_last_reload_successful 0'
get /metrics >bad-reload.scrape
record bad-reload

outcome bad-start.exit systemctl restart vecmond.service
record bad-start
rm $bad
systemctl start vecmond.service

record before-upgrade
dpkg -i /later.deb </dev/null
record upgraded
dpkg-query -W -f '${Version}' vecmond >upgraded.version
cp $settings upgraded.settings
wait_for get /metrics >upgraded.scrape

systemctl stop vecmond.service
record stopped
/lab/busybox ps -o args >stopped.processes

# Only the socket unit can now be what answers on the usual port.
printf '[http]\nlisten = 127.0.0.1:1234\n' >/etc/vecmond/vecmond.conf.d/elsewhere.conf
systemctl start vecmond.socket
record before-activation
wait_for get /-/ready >/dev/null
record activated
dpkg -i /later.deb
wait_for get /-/ready >/dev/null
record reinstalled
record reinstalled.socket vecmond.socket
rm /etc/vecmond/vecmond.conf.d/elsewhere.conf

dpkg --purge vecmond
record purged
record purged.socket vecmond.socket
find /etc /usr /var/lib -name '*vecmond*' >purged.files

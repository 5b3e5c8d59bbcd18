# shellcheck shell=dash
# Prometheus and Alertmanager with the shipped files. A finding's series outlasts its job.

useradd --system prometheus
# The step that fleet.md gives for a Prometheus on the same host.
usermod --append --groups systemd-journal prometheus
systemctl reload vecmond.service

systemd-socket-activate --listen=127.0.0.1:25 --accept --inetd sh /lab/mail-sink.sh 2>/dev/null &
prometheus-alertmanager --config.file=/lab/alertmanager.yml --storage.path=/tmp/alertmanager \
	--cluster.listen-address= --web.listen-address=127.0.0.1:9093 2>alertmanager.log &
setpriv --reuid=prometheus --regid=prometheus --init-groups prometheus \
	--config.file=/lab/prometheus.yml --storage.tsdb.path=/tmp/prometheus \
	--web.listen-address=127.0.0.1:9090 2>prometheus.log &

wait_for grep -qs '^\.' mail
/lab/busybox wget -q -O alerts http://127.0.0.1:9090/api/v1/alerts
step "mail has come"

# shellcheck shell=dash
# A node that joins the host's control plane. It runs the DaemonSet's pod and a sick one.

keep_logs() {
	journalctl -o short-monotonic >/out/journal.log
	cat /var/log/pods/vecmond_*/vecmond/*.log >/out/vecmond.log
}
trap keep_logs EXIT

# The oldest is the collector, and the others are its children.
find_daemon() {
	daemon=$(/lab/busybox pidof vecmond | tr ' ' '\n' | sort -n | head -n 1) && [ "$daemon" ]
}

# In place of the usual one, since the pod has a network of its own. This is root on the pod's
# loopback, as with `kubectl port-forward`.
get() {
	nsenter --net --target "$daemon" /lab/busybox wget -q -O - "http://127.0.0.1:9465$1" 2>/dev/null
}

slowly() {
	"$@" || { sleep 2 && false; }
}

/lab/busybox ip address add 10.0.2.15/24 dev eth0
/lab/busybox ip link set eth0 up
/lab/busybox ip route add default via 10.0.2.2

# The kubelet wants to know the size of these file systems, and an initramfs has none.
for folder in /var/lib/containerd /var/lib/kubelet; do
	mount --mkdir -t tmpfs none $folder
done
touch /run/containerd-may-start
systemctl start containerd.service
for image in /lab/images/*; do
	ctr --namespace k8s.io images import "$image"
done
step "images are imported"

systemd-run --unit=kubelet kubelet --config /lab/kubelet.json --kubeconfig /lab/kubeconfig \
	--housekeeping-interval 1m
wait_for slowly find_daemon
step "the DaemonSet's pod runs"
wait_for slowly reply_has /api/v1/findings '"kind":"nan".*multiply_loop'
wait_for slowly reply_has /api/v1/jobs '"verdict":"sick"'
step "it has a finding"
get /api/v1/findings >findings
get /api/v1/jobs >accounts
get /api/v1/status >sources

# As Prometheus would, from outside the pod.
address=$(nsenter --net --target "$daemon" /lab/busybox ip -o -4 address show eth0 |
	sed 's|.* inet \([^/]*\)/.*|\1|')
/lab/busybox wget -q -O metrics "http://$address:9465/metrics"
# Long enough for a probe, and for the kubelet to report what it found.
sleep 12

#!/lab/busybox sh
# shellcheck shell=dash
# PID 1 of a minimal guest.
/lab/busybox mkdir -p /bin /dev /proc /sys /tmp /var/lib
/lab/busybox --install -s /bin
chmod 1777 /tmp
mount -t proc none /proc
mount -t sysfs none /sys
mount -t devtmpfs none /dev
mount -t cgroup2 none /sys/fs/cgroup
ip link set lo up
sh /lab/run.sh

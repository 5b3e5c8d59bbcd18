#!/bin/sh
# Stands in for /sbin/init. A container runtime pivots its root, which Linux refuses while the
# root is the initramfs itself. A bind mount of it will do.
mount --bind / /mnt
cd /mnt || exit
mount --move . /
exec /usr/sbin/chroot . /lib/systemd/systemd

#!/bin/bash
# Runs a command in a Debian root: enter.sh ROOT [HOST-FOLDER:FOLDER]... -- COMMAND...
# The caller gives it a mount namespace of its own. It pivots, since a process could leave a chroot
# with nsenter, and could make no user namespace in it.
set -euo pipefail
root=$1
shift
mount --bind "$root" "$root"
for folder in /dev /proc /sys; do mount --rbind $folder "$root$folder"; done
cp /etc/hosts /etc/resolv.conf "$root/etc"
while [[ $1 != -- ]]; do
	mount --mkdir --bind "${1%:*}" "$root${1##*:}"
	shift
done

cd "$root"
pivot_root . mnt
hash -r
umount --lazy /mnt
cd /root/vecmond
exec env -i HOME=/root LANG=C.UTF-8 PATH=/usr/sbin:/usr/bin:/sbin:/bin "${@:2}"

# shellcheck shell=dash
# Runs the test's script in /out, sends that folder over the console, and powers off.
export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
for module in /lab/modules/*; do /lab/busybox insmod "$module"; done
mkdir -m 1777 /out
cd /out || exit
/bin/sh -ec '. /lab/functions.sh; . /lab/script.sh'
echo $? >status

# A kernel message would damage the archive.
dmesg >/out/dmesg
dmesg -n 1
tar -cf /lab/out.tar .
echo "LAB-OUTPUTS $(gzip -1 </lab/out.tar | base64) LAB-END"
# Changing the terminal's settings waits until it has sent everything.
stty -F /dev/console -echo
/lab/busybox poweroff -f

#!/bin/sh
# Runs a command where the emulated card is the only device. Started by `unshare --mount`: enter.sh FOLDER COMMAND...
set -eu
folder=$1
shift
if [ "$(readlink /proc/self/ns/mnt)" = "$(readlink /proc/$PPID/ns/mnt)" ]; then
    echo "enter.sh needs a mount namespace of its own" >&2
    exit 1
fi
mount --bind "$folder/sys" /sys
mount --bind "$folder/state" /var/lib
[ ! -d /proc/bus ] || mount -t tmpfs none /proc/bus
PATH=$folder/bin:$PATH exec "$@"

#!/usr/bin/env bash
# Usage: enter.sh ROOT [FOLDER_TO_SHARE...] -- COMMAND...
# Runs a command inside a root, with mounts and processes of its own. It needs root's rights.
set -euo pipefail

[[ $$ == 1 ]] || exec unshare --mount --pid --fork --kill-child "$0" "$@"
root=$1
shift
mount --bind "$root" "$root"
mkdir -p "$root"/{dev,proc,sys,root}
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
mount -t proc proc "$root/proc"
mount -t tmpfs shm "$root/dev/shm"
while [[ $1 != -- ]]; do
	mkdir -p "$root$1"
	mount --bind "$1" "$root$1"
	shift
done
shift
# After a chroot alone, the command could make no namespaces of its own.
cd "$root"
mount --move . /
HOME=/root chroot . "$@"

#!/bin/sh
# Runs CMD with a /dev of its own, in which /dev/infiniband/soft0 is the null device. It needs no root.
# Usage: device-node.sh CMD...
set -eu

# The working folder stays in the old /dev once the new one covers it.
# shellcheck disable=SC2016
set -- sh -euc '
	cd /dev
	mount -t tmpfs none /dev
	mkdir /dev/shm /dev/infiniband
	touch /dev/null
	mount --no-canonicalize --bind null /dev/null
	mount --no-canonicalize --rbind shm /dev/shm
	ln -s ../null /dev/infiniband/soft0
	cd "$OLDPWD"
	exec "$@"' sh "$@"
if [ "$(id -u)" -ne 0 ]; then
	set -- --map-root-user "$@"
fi
exec unshare --mount "$@"

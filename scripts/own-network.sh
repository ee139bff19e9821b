#!/bin/sh
# Runs a command in a network namespace that has only loopback. It needs no root.
# Usage: own-network.sh CMD...
set -eu

set -- sh -c 'ip link set lo up && exec "$@"' sh "$@"
if [ "$(id -u)" -ne 0 ]; then
	set -- --map-current-user --keep-caps "$@"
fi
exec unshare --net "$@"

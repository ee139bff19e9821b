#!/bin/sh
# Runs SERVER and CLIENT, each ours or the C tool, with the same FLAGS, and fails if either does.
# Usage: two-sides.sh SERVER CLIENT FLAGS...
set -eu

server=$1
client=$2
shift 2

"$server" -s "$@" &
pid=$!
# The C server accepts one connection only, so it cannot be probed. 3DD4 is the port, 0A is LISTEN.
until grep -qs ':3DD4 0*:0000 0A' /proc/net/tcp /proc/net/tcp6; do
	kill -0 "$pid"
	sleep 0.01
done
if ! "$client" -c -h 127.0.0.1 "$@"; then
	kill "$pid" # The C server would wait for ever.
	exit 1
fi
wait "$pid"

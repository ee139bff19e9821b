#!/bin/sh
# Runs SERVER and CLIENT, each ours or the C tool, with the same FLAGS, and fails if either does.
# A C client needs listen-first.sh around this.
# Usage: two-sides.sh SERVER CLIENT FLAGS...
set -eu

server=$1
client=$2
shift 2

"$server" -s "$@" &
pid=$!
if ! "$client" -c -h 127.0.0.1 "$@"; then
	kill "$pid" # The C server would wait for ever.
	exit 1
fi
wait "$pid"

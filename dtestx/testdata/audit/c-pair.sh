#!/bin/sh
# Runs the C dtestx's UD test between two processes: c-pair.sh PROVIDER. It needs a network
# namespace of its own, since the tool's ports are fixed.
set -eu

/usr/bin/dtestx -s -u -P "$1" &
server=$!
# A probe would end the server, so look for port 15828 among the listening sockets.
until grep -q ':3DD4 00000000:0000 0A' /proc/net/tcp; do
	kill -0 "$server"
	sleep 0.01
done
/usr/bin/dtestx -c -u -h 127.0.0.1 -P "$1"
wait "$server"

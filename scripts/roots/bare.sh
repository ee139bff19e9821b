#!/usr/bin/env bash
# Usage: bare.sh SUITE MAKE_ARGUMENT...
# Runs make on the last commit, in a Debian root that has only make, git and this machine's Go.
set -euo pipefail

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
scripts/roots/root.sh "$root" minbase "$1" "$(dpkg --print-architecture)" make git ca-certificates
shift
git clone -q . "$root/dtestx"
cp /etc/hosts "$root/etc/"
go mod download
mapfile -t shared < <(go env GOROOT GOMODCACHE GOCACHE)
scripts/roots/enter.sh "$root" "${shared[@]}" -- env PATH="${shared[0]}/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
	GOMODCACHE="${shared[1]}" GOCACHE="${shared[2]}" GOFLAGS="$(go env GOFLAGS)" make -C /dtestx "$@"

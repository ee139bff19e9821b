#!/usr/bin/env bash
# Usage: package.sh NFPM...
# Packs bin/dtestx as dist/dtestx-go_VERSION_ARCH.deb, with the nfpm command given.
set -euo pipefail
umask 022

stage=dist/stage
rm -rf "$stage" dist/dtestx-go_*.deb
trap 'rm -rf "$stage"' EXIT

scripts/install.sh install "$stage/usr" dtestx-go
share=$stage/usr/share
gzip -9n "$share/man/man1/dtestx-go.1"
mv "$share/zsh/site-functions" "$share/zsh/vendor-completions"
install -D -m 644 LICENSE "$share/doc/dtestx-go/copyright"
cp -r docs "$share/doc/dtestx-go/"
[[ ! -f README.md ]] || cp README.md "$share/doc/dtestx-go/"

# The preloaded libraries are inside the binary, so their needs are the package's too.
GLIBC=$(objdump -T bin/dtestx internal/preload/*/prebuilt/*.so | grep -o 'GLIBC_[0-9.]*' | cut -d_ -f2 | sort -V | tail -n 1)
ARCH=$(dpkg --print-architecture)

# In a Debian version a tilde starts a pre-release, and a hyphen would start the revision.
read -r _ version < <(bin/dtestx --version)
[[ $version == [0-9]* ]] || version=0.0.0-$version
version=${version/-/\~}
VERSION=${version//-/.}

export GLIBC ARCH VERSION
"$@" package --config packaging/nfpm.yaml --packager deb --target dist/

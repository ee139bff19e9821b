#!/usr/bin/env bash
# Usage: pack.sh GOARCH NFPM...
# Packs dist/GOARCH/dtestx as a tarball, and with the nfpm command given as an .rpm and a .deb.
set -euo pipefail
umask 022

export ARCH=$1
shift
stage=dist/stage
rm -rf "$stage" dist/dtestx-go_*_"${ARCH/ppc64le/ppc64el}".deb
trap 'rm -rf "$stage"' EXIT

# bin/dtestx writes the man page and the completions, since it runs here.
scripts/install.sh install "$stage/usr" dtestx-go
install -m 755 "dist/$ARCH/dtestx" "$stage/usr/bin/dtestx-go"
share=$stage/usr/share
gzip -9n "$share/man/man1/dtestx-go.1"
install -D -m 644 LICENSE "$share/doc/dtestx-go/copyright"
cp -r docs "$share/doc/dtestx-go/"
[[ ! -f README.md ]] || cp README.md "$share/doc/dtestx-go/"

# In a Debian version a tilde starts a pre-release, and a hyphen would start the revision.
read -r _ version < <(bin/dtestx --version)
[[ $version == [0-9]* ]] || version=0.0.0-$version
version=${version/-/\~}
export VERSION=${version//-/.}

tar -czf "dist/dtestx-go_${VERSION}_linux_$ARCH.tar.gz" --owner=0 --group=0 -C "$stage" --transform 's,^usr,dtestx-go,' usr
"$@" package --config packaging/nfpm.yaml --packager rpm --target dist/
mv "$share/zsh/site-functions" "$share/zsh/vendor-completions"
"$@" package --config packaging/nfpm.yaml --packager deb --target dist/

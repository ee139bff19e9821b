#!/usr/bin/env bash
# For a Debian release without DAPL, such as 13: builds Debian 12's source, and installs it in /usr/local. Run as root.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive

echo "This release has no DAPL packages. Building the source package of Debian 12 into /usr/local." >&2
mirror=$("$(dirname "$0")/mirror.sh")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
cd "$work"
mkdir -p lists/partial parts
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm main" >sources.list
own_lists=(-qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/parts"
	-o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o APT::Sandbox::User=root)

apt-get install -y -qq --no-install-recommends autoconf automake dpkg-dev gcc libc6-dev libibverbs-dev librdmacm-dev \
	libtool make xz-utils >/dev/null
apt-get "${own_lists[@]}" update
apt-get "${own_lists[@]}" source --download-only --tar-only dapl
tar -xf dapl_*.orig.tar.* --strip-components 1

eval "$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)"
# The source needs the defaults of gcc 9.
CFLAGS+=' -std=gnu17 -fcommon -Wno-error=implicit-function-declaration -Wno-error=incompatible-pointer-types'
CFLAGS+=' -Wno-error=int-conversion'
# libdat2 is built to read /etc/dat.conf, but its sample must not replace the site's.
if ! { ./autogen.sh && ./configure --sysconfdir=/etc --disable-static && make -j"$(nproc)" &&
	make install sysconfdir=/usr/local/etc; } >log 2>&1; then
	tail -n 30 log >&2
	exit 2
fi
ldconfig
# This tells install-packages.sh our build from one that a maintainer has installed there.
touch /usr/local/include/dat2/.from-debian-12

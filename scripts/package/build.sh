#!/usr/bin/env bash
# Usage: build.sh GOARCH [GO_BUILD_FLAG...]
# Builds dist/GOARCH/dtestx and its embedded libraries against glibc 2.17, and fails if they need a later one.
set -euo pipefail

arch=$1 oldest=2.17
shift
case $arch in
amd64) triplet=x86_64-linux-gnu platform=64 ;;
arm64) triplet=aarch64-linux-gnu platform=aarch64 ;;
ppc64le) triplet=powerpc64le-linux-gnu platform=ppc64le ;;
*) echo "ARCH is $arch, and not amd64, arm64 or ppc64le." >&2 && exit 2 ;;
esac
command -v "$triplet-gcc" >/dev/null || scripts/install-packages.sh "gcc-${triplet/_/-}"

if [[ -z ${SYSROOT:-} ]]; then
	prefix=$PWD/.cache/sysroot/$arch
	if [[ ! -d $prefix ]] && ! micromamba create -q -y -p "$prefix" -c conda-forge "sysroot_linux-$platform=$oldest"; then
		echo "This needs micromamba to get glibc $oldest from conda-forge, or SYSROOT set to a folder that has it." >&2
		exit 2
	fi
	SYSROOT=$(echo "$prefix"/*/sysroot)
fi

# Of this system's headers, only those of DAT and RDMA are used. They are the same on every architecture.
headers=$PWD/.cache/sysroot/include
mkdir -p "$headers"
cp -rL /usr/include/{dat2,infiniband,rdma} "$headers"
compiler=("$triplet-gcc" "--sysroot=$SYSROOT" "-B$SYSROOT/usr/lib64" "-L$SYSROOT/usr/lib64" "-L$SYSROOT/lib64"
	"-Wl,-rpath-link=$SYSROOT/lib64" -nostdinc "-isystem$("$triplet-gcc" -print-file-name=include)"
	"-isystem$headers" "-isystem$SYSROOT/usr/include")

"${GO:-go}" build -o .cache/prebuild ./scripts/prebuild
export CC=${compiler[*]}
.cache/prebuild -fresh -arch "$arch"
# Go would ask a cross compiler without our flags whether it knows -no-pie, and be told no.
CGO_ENABLED=1 CGO_LDFLAGS=-no-pie GOARCH=$arch "${GO:-go}" build "$@" -o "dist/$arch/dtestx" ./dtestx

needed=$(readelf -V "dist/$arch/dtestx" internal/preload/*/prebuilt/*.so | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
rm internal/preload/*/prebuilt/*.so
echo "dist/$arch/dtestx needs no symbol newer than $needed"
sort -VC <<<"$needed"$'\n'"GLIBC_$oldest"

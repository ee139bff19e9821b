#!/usr/bin/env bash
# Prints the folder that holds Debian's kernel and an initramfs for scripts/kernel/vm.sh.
# The first run downloads the kernel's package into .cache/; it installs no kernel.
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
cache=$(readlink -m "$here/../../.cache/kernel")
modules=(virtio_pci virtio_console 9pnet_virtio 9p overlay crc32_generic dummy rdma_rxe rdma_ucm)
PATH=$PATH:/usr/sbin:/sbin

# Prints the name of the current kernel's package.
kernel_package() {
	apt-cache depends linux-image-amd64 2>/dev/null | awk '$1 == "Depends:" { print $2; exit }'
}

fetch_package() {
	local package
	package=$(kernel_package) && [[ $package ]] && (cd "$work" && apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$package") >&2
}

# Package lists can be missing, or name a kernel that has left the archive.
download() {
	if ! fetch_package; then
		if ((EUID == 0)); then apt-get update -qq; else sudo apt-get update -qq; fi >&2
		fetch_package || {
			echo "Cannot download the kernel that linux-image-amd64 depends on." >&2
			exit 2
		}
	fi
	mv "$work"/*.deb "$cache/linux-image.deb"
}

build() {
	local tree=$work/package root=$work/root release module
	dpkg-deb -x "$cache/linux-image.deb" "$tree"
	[[ -d $tree/lib ]] || ln -s usr/lib "$tree/lib"
	release=$(basename "$tree"/lib/modules/*)
	depmod -b "$tree" "$release"

	mkdir -p "$root"/{bin,modules} "$work/image"
	modprobe -d "$tree" -S "$release" -C /dev/null -a --show-depends "${modules[@]}" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
		while read -r module; do
			cp "$module" "$root/modules/"
			basename "$module"
		done >"$root/modules/order"
	cp /bin/busybox "$root/bin/"
	install -m 755 "$here/init.sh" "$root/init"
	(cd "$root" && find . | busybox cpio -o -H newc 2>/dev/null) >"$work/image/initramfs"
	cp "$tree/boot/vmlinuz-$release" "$work/image/vmlinuz"
	mv "$work/image" "$image"
}

mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9
image=$cache/image-$(cat "$here/image.sh" "$here/init.sh" | sha256sum | cut -c1-12)
if [[ ! -d $image ]]; then
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	[[ -f $cache/linux-image.deb ]] || download
	rm -rf "$cache"/image-*
	build
fi
echo "$image"

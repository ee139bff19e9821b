#!/usr/bin/env bash
# Usage: emulate.sh arm64|ppc64le [CHECK_ARGUMENT...]
# Runs dist/ARCH/dtestx on Debian 12's kernel and providers for that architecture, in QEMU with no network device.
set -euo pipefail

arch=$1
shift
case $arch in
arm64) debian=arm64 kernel=arm64 qemu=arm console=ttyAMA0 machine=(qemu-system-aarch64 -M virt -cpu cortex-a57) ;;
ppc64le) debian=ppc64el kernel=powerpc64le qemu=ppc console=hvc0 machine=(qemu-system-ppc64 -M pseries -cpu POWER9) ;;
*) echo "There is no machine for $arch." >&2 && exit 2 ;;
esac
scripts/install-packages.sh "qemu-system-$qemu" cpio

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root
scripts/roots/root.sh "$root" extract bookworm "$debian" base-files libc-bin busybox libdapl2 "linux-image-$kernel"
mv "$root"/boot/vmlinu[xz]-* "$work/kernel"
rm -rf "${root:?}"/{boot,lib/modules,usr/lib/modules,usr/share,var}
install -m 755 "dist/$arch/dtestx" "$root/usr/bin/"
cat >"$root/init" <<INIT
#!/bin/busybox sh
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root
busybox mount -t proc proc /proc && busybox mount -t devtmpfs dev /dev && busybox mkdir /dev/shm &&
	busybox ip link set lo up && ldconfig && echo "pages of \$(getconf PAGESIZE) bytes" &&
	dtestx pair -u --timeout 2m && dtestx check --timeout-scale 8 -j 2 ${*@Q} 2>&1 | busybox cat
busybox poweroff -f
INIT
chmod 755 "$root/init"
(cd "$root" && find . | cpio -o -H newc --quiet) >"$work/initramfs"

timeout --foreground 1800 "${machine[@]}" -accel tcg -smp 2 -m 2G -nodefaults -nic none -display none -no-reboot \
	-serial stdio -kernel "$work/kernel" -initrd "$work/initramfs" -append "console=$console quiet panic=-1" </dev/null |
	tee "$work/console"
grep -q '^PASSED: [0-9]* results' "$work/console"

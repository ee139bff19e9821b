#!/bin/busybox sh
# shellcheck shell=dash
# The virtual machine's first process. Its root is the host's, read-only, beneath a layer in memory.
set -e
/bin/busybox --install -s /bin
mkdir -p /proc /dev /host /layer /guest
mount -t proc proc /proc
mount -t devtmpfs dev /dev
while read -r module; do insmod "/modules/$module"; done </modules/order

share=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$share,ro,cache=loose" host /host
mount -t tmpfs -o mode=755 layer /layer
mkdir /layer/upper /layer/work
mount -t overlay -o lowerdir=/host,upperdir=/layer/upper,workdir=/layer/work root /guest

mount -t proc proc /guest/proc
mount -t sysfs sys /guest/sys
mount -t devtmpfs dev /guest/dev
mount -t tmpfs -o mode=755 run /guest/run
mkdir -p /guest/dev/shm /guest/dev/pts /guest/run/job /guest/run/out
mount -t tmpfs shm /guest/dev/shm
mount -t devpts pts /guest/dev/pts
mount -t 9p -o "$share" job /guest/run/job
mount -t 9p -o "$share" out /guest/run/out
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
exec switch_root /guest /bin/bash /run/job/guest.sh

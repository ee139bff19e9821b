#!/usr/bin/env bash
# Runs inside the virtual machine: sets up Soft-RoCE, runs the job and powers off.
set -euo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
trap 'busybox poweroff -f' EXIT

address=192.0.2.1 # reserved for documentation; the machine has no network device
hostname kernel-lane
ip link set lo up
ip link add roce0 type dummy
ip address add "$address/24" dev roce0
ip link set roce0 up
rdma link add rxe0 type rxe netdev roce0
chmod 666 /dev/infiniband/*
ulimit -l unlimited -n 65536

rm -f /etc/dat.conf
cat >/etc/dat.conf <<CONF
rxe-cma u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "roce0 0" ""
rxe-scm u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "rxe0 1" ""
rxe-ucm u2.0 nonthreadsafe default libdaploucm.so.2 dapl.2.0 "rxe0 1" ""
CONF

export HOME=/root VM_ADDRESS=$address VM_OUT=/run/out
output=(/dev/vport*)
set +e
bash /run/job/command </dev/null 2>&1 | cat >"${output[0]}"
echo "${PIPESTATUS[0]}" >/run/job/status

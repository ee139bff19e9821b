# scripts/package/pack.sh stages the files and sets the variables.
name: dtestx-go
version: ${VERSION}
version_schema: none
arch: ${ARCH}
section: net
priority: optional
maintainer: ${MAINTAINER}
license: MIT
description: |-
  regression tests for uDAPL (DAT 2.0) providers
  Drives the real provider libraries through libdat2, on RDMA hardware or on a
  built-in software InfiniBand fabric. The command is dtestx-go, so that it
  installs beside the dtestx of dapl2-utils.
# But for the C library these are loaded at run time, where dpkg-shlibdeps cannot see them.
depends:
  - libc6 (>= 2.17)
  - libdapl2 (>= 2.1.10)
  - libibverbs1
  - librdmacm1
overrides:
  # RHEL 7's rpm knows no weak dependencies.
  rpm:
    depends: [glibc >= 2.17, dapl, libibverbs, librdmacm]
  deb:
    recommends: [ibverbs-providers]
    suggests: [dapl2-utils, openssh-client]
contents:
  - src: dist/stage/usr
    dst: /usr
    type: tree

<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="dtestx check" tests="8" failures="1" errors="2" time="5.400">
  <testsuite name="soft-ucm" tests="4" failures="0" errors="1" time="5.120" skipped="1" timestamp="2026-01-02T03:04:05" hostname="node1">
    <properties>
      <property name="dtestx" value="0.1.0"></property>
      <property name="host" value="node1"></property>
      <property name="kernel" value="Linux 6.1.0-28-amd64 x86_64"></property>
      <property name="system" value="Debian GNU/Linux 12 (bookworm)"></property>
      <property name="processor" value="2 × Example CPU"></property>
      <property name="started" value="2026-01-02 03:04:05 UTC"></property>
      <property name="seed" value="18446744073709551615"></property>
      <property name="arguments" value="check --json run.json"></property>
      <property name="provider.library" value="/usr/lib/libdaploucm.so.2.0.0"></property>
      <property name="provider.build_id" value="a1b2a1b2a1b2a1b2a1b2a1b2a1b2a1b2a1b2a1b2"></property>
      <property name="provider.device" value="soft0 1 (software fabric)"></property>
      <property name="provider.libdat2" value="/usr/lib/libdat2.so.2.0.0"></property>
      <property name="provider.libdat2_id" value="d47d47d47d47d47d47d47d47d47d47d47d47d470"></property>
      <property name="provider.settings" value="DAPL_DBG_TYPE=0"></property>
      <property name="known_findings" value="1 with no class"></property>
      <property name="crossed" value="nothing, since there was one host and one build"></property>
    </properties>
    <testcase classname="soft-ucm.atomic" name="atomic/wrap" time="0.040"></testcase>
    <testcase classname="soft-ucm.connect" name="connect/lost-rtu" time="5.000">
      <error message="accept: no event" type="hang"><![CDATA[rule:   A connection survives the loss of its RTU.
basis:  robustness
reason: accept: no event
fault:  drop:rtu:1, fired 1 time
hang in rank 0: accept: no event
  signature:  accept: no event
  | #0 pthread_cond_wait
  | #1 dapl_os_wait_object_wait
  | #2 dapl_evd_wait
rank 0 (server) on node1:
  command:    dtestx worker
  settings:   DAPL_UCM_RETRY=3
  not freed:  1 qp
  | listening
  | CM_REP retry 1: ERR DAT_TIMEOUT_EXPIRED
rank 1 (client) on node1:
  command:    dtestx worker
  settings:   DAPL_UCM_RETRY=3
  | connected
connection messages:
  |     0.000 ms  rank 1 -> rank 0  REQ port 45248, 12 bytes of private data
  |     0.420 ms  rank 0 -> rank 1  REP
  |     0.610 ms  rank 1 -> rank 0  RTU [drop]
  |   401.100 ms  rank 0 -> rank 1  REP resent [delay 5ms]
rerun:  dtestx check -P soft-ucm --run '^connect/lost-rtu$'
]]></error>
    </testcase>
    <testcase classname="soft-ucm.ep" name="ep/free-twice" time="0.040">
      <system-out><![CDATA[fixed: double-free: A second free crashes (no longer seen)]]></system-out>
    </testcase>
    <testcase classname="soft-ucm.ud" name="ud/ah-free" time="0.040">
      <skipped message="known finding: ah-leak: DAT_IB_UD_AH_FREE leaves the handle"></skipped>
    </testcase>
  </testsuite>
  <testsuite name="soft-scm" tests="4" failures="1" errors="1" time="0.120" skipped="1" timestamp="2026-01-02T03:04:05" hostname="node1">
    <properties>
      <property name="dtestx" value="0.1.0"></property>
      <property name="host" value="node1"></property>
      <property name="kernel" value="Linux 6.1.0-28-amd64 x86_64"></property>
      <property name="system" value="Debian GNU/Linux 12 (bookworm)"></property>
      <property name="processor" value="2 × Example CPU"></property>
      <property name="started" value="2026-01-02 03:04:05 UTC"></property>
      <property name="seed" value="18446744073709551615"></property>
      <property name="arguments" value="check --json run.json"></property>
      <property name="provider.library" value="/usr/lib/libdaploscm.so.2.0.0"></property>
      <property name="provider.build_id" value="c3d4c3d4c3d4c3d4c3d4c3d4c3d4c3d4c3d4c3d4"></property>
      <property name="provider.device" value="soft0 1 (software fabric)"></property>
      <property name="provider.libdat2" value="/usr/lib/libdat2.so.2.0.0"></property>
      <property name="provider.libdat2_id" value="d47d47d47d47d47d47d47d47d47d47d47d47d470"></property>
      <property name="provider.settings" value="DAPL_SCM_NETDEV=lo"></property>
      <property name="crossed" value="nothing, since there was one host and one build"></property>
    </properties>
    <testcase classname="soft-scm.atomic" name="atomic/wrap" time="0.040">
      <failure message="add: old value: expected 0xffffffffffffffff, got 0xffffffff" type="fail"><![CDATA[rule:   Fetch-and-add wraps at 64 bits.
basis:  dat_ib_extensions.h
reason: add: old value: expected 0xffffffffffffffff, got 0xffffffff
fail in rank 1: add: old value
  expected:   0xffffffffffffffff
  actual:     0xffffffff
  signature:  add: old value: 0xffffffff
rank 0 (server) on node1: no output
rank 1 (client) on node1:
  | posted fetch-and-add
rerun:  dtestx check -P soft-scm --run '^atomic/wrap$'
]]></failure>
    </testcase>
    <testcase classname="soft-scm.connect" name="connect/lost-rtu" time="0.000">
      <skipped message="scm has no CM messages on the fabric"></skipped>
    </testcase>
    <testcase classname="soft-scm.ep" name="ep/free-twice" time="0.040">
      <error message="free again: crash: SIGSEGV in dapl_ep_free" type="crash"><![CDATA[rule:   Freeing an endpoint twice is an error.
basis:  dat_ep_free(3DAT)
reason: free again: crash: SIGSEGV in dapl_ep_free
flaky:  4 pass, 1 crash
crash in rank 0: free again: crash
  actual:     SIGSEGV in dapl_ep_free
  signature:  free again: crash: SIGSEGV in dapl_ep_free
  | #0 dapl_ep_free
  | #1 dat_ep_free
rerun:  dtestx check -P soft-scm --run '^ep/free-twice$'
]]></error>
    </testcase>
    <testcase classname="soft-scm.ud" name="ud/ah-free" time="0.040"></testcase>
  </testsuite>
</testsuites>

// Package lmr holds the cases for local memory regions.
package lmr

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "lmr/covers-the-range", Basis: suite.Manual("dat_lmr_create"), Run: coversTheRange,
			Rule: "The registered range covers the one asked for, whatever its alignment and length."},
		suite.Case{Name: "lmr/query", Basis: suite.Manual("dat_lmr_query"), Run: query,
			Rule: "A region reports every argument that it was created with, and every result."},
		suite.Case{Name: "lmr/privileges-reach-the-device", Basis: suite.Manual("dat_lmr_create"),
			Run:  privilegesReachTheDevice,
			Rule: "The device is given the remote rights that were asked for, and no others."},
		suite.Case{Name: "lmr/ends-are-reachable", Basis: suite.Manual("dat_lmr_create"), Run: endsAreReachable,
			Rule: "A peer reaches the first and the last byte of an unaligned region that spans pages."},
		suite.Case{Name: "lmr/leaves-the-bytes", Basis: suite.Manual("dat_lmr_free"), Run: leavesTheBytes,
			Rule: "Neither registering memory nor freeing the region changes or unmaps it."},
		suite.Case{Name: "lmr/free-deregisters", Basis: suite.Manual("dat_lmr_free"), Run: freeDeregisters,
			Rule: "Freeing a region deregisters it at once: its key no longer works, " +
				"though the same memory is registered again."},
		suite.Case{Name: "lmr/overlapping", Basis: suite.Manual("dat_lmr_create"), Run: overlapping,
			Rule: "Regions may overlap, and freeing one leaves the other whole."},
		suite.Case{Name: "lmr/rights-are-per-region", Basis: suite.Manual("dat_lmr_create"), Run: rightsArePerRegion,
			Rule: "A read-only region over memory that another region may write does not inherit that right."},
		suite.Case{Name: "lmr/read-only-memory", Basis: suite.Manual("dat_lmr_create"), Run: readOnlyMemory,
			Rule: "Memory that the process may only read can be registered for reading, and a peer reads it."},
		suite.Case{Name: "lmr/many", Basis: suite.Manual("dat_lmr_create"), Run: many,
			Rule: "Hundreds of regions have distinct keys, each of which leads to its own bytes."},
		suite.Case{Name: "lmr/sync", Basis: suite.Manual("dat_lmr_sync_rdma_read"), Run: sync,
			Rule: "Synchronising valid segments, of several regions and zones, succeeds and changes no byte."},
		suite.Case{Name: "lmr/churn", Basis: suite.Robustness, Run: churn,
			Rule: "Registering and freeing memory leaves nothing behind."},
	)
}

func coversTheRange(t *suite.T) {
	a := fixture.Open(t)
	for _, misalign := range []int{0, 1, 4095} {
		for _, size := range []int{1, 4095, 4096, 4097, 65537} {
			b := a.BufferWith(fixture.BufferSpec{Size: size, Privileges: dapl.PrivAll, Misalign: misalign})
			asked, got := b.All(), b.Registration()
			if got.Address > asked.Address || got.Address+got.Size < asked.Address+uint64(size) {
				t.Mismatch("registered range", fmt.Sprintf("%d bytes at %#x", size, asked.Address),
					fmt.Sprintf("%d bytes at %#x", got.Size, got.Address))
			}
			suite.Equal(t, "the device was given all of it", true, fixture.Snapshot(t).Requested.MRLength >= uint64(size))
			t.Must(b.Close())
		}
	}
}

func query(t *suite.T) {
	fixture.Open(t) // so that the first adapter's handle is not the right answer
	a := fixture.Open(t)
	zone := a.Zone()
	for _, privileges := range []dapl.Privileges{dapl.PrivAll, dapl.PrivLocalRead | dapl.PrivRemoteRead,
		dapl.PrivLocalWrite} {
		b := a.BufferWith(fixture.BufferSpec{Size: 70001, Privileges: privileges, PZ: zone, Misalign: 3})
		param := fixture.Get(b.Query())(t)
		fixture.Same(t, "ia_handle", a.IA.Handle(), param.IA)
		fixture.Same(t, "pz_handle", zone.Handle(), param.PZ)
		suite.Equal(t, "mem_type", dapl.MemoryVirtual, param.Type)
		fixture.Same(t, "region_desc", b.All().Address, param.Region)
		suite.Equal(t, "length", 70001, param.Length)
		suite.Equal(t, "mem_priv", privileges, param.Privileges)
		suite.Equal(t, "va_type", dapl.AddressingVA, param.Addressing)
		fixture.Same(t, "contexts and registered range", b.Registration(), param.Registration)
		t.Must(b.Close())
	}
}

func privilegesReachTheDevice(t *suite.T) {
	a := fixture.Open(t)
	const local = dapl.PrivLocalRead | dapl.PrivLocalWrite
	const remote = harness.RemoteRead | harness.RemoteWrite | harness.RemoteAtomic
	for privileges, want := range map[dapl.Privileges]harness.Access{
		dapl.PrivNone:                0,
		local:                        0,
		dapl.PrivRemoteRead:          harness.RemoteRead,
		local | dapl.PrivRemoteWrite: harness.RemoteWrite,
		local | dapl.PrivRemoteRead | dapl.PrivRemoteWrite: harness.RemoteRead | harness.RemoteWrite,
	} {
		a.BufferWith(fixture.BufferSpec{Size: 8, Privileges: privileges})
		access := fixture.Snapshot(t).Requested.MRAccess
		suite.Equal(t, fmt.Sprintf("remote access for privileges %#x", privileges), want, access&remote)
		suite.Equal(t, fmt.Sprintf("local write for privileges %#x", privileges), privileges&dapl.PrivLocalWrite != 0,
			access&harness.LocalWrite != 0)
	}
}

func endsAreReachable(t *suite.T) {
	client, server := fixture.Pair(t)
	const size = 2*4096 + 1
	target := server.Adapter.BufferWith(fixture.BufferSpec{Size: size, Privileges: dapl.PrivAll, Misalign: 4095})
	out := client.Buffer(size).Fill(1)
	stage.Writes(client, target.Remote(size-1, 1), out.Segment(size-1, 1), dapl.StatusSuccess)
	stage.Writes(client, target.Remote(0, size-1), out.Segment(0, size-1), dapl.StatusSuccess)
	fixture.Ping(client, server)
	target.Holds("the region", 1)
}

func leavesTheBytes(t *suite.T) {
	a := fixture.Open(t)
	b := a.Buffer(3 * 4096).Fill(1)
	t.Must(b.Close())
	b.Holds("after the free", 1)
	again(a, b, 0, len(b.Data), dapl.PrivAll)
	b.Holds("after registering again", 1)
}

func freeDeregisters(t *suite.T) {
	client, server := fixture.Pair(t)
	out, target := client.Buffer(64).Fill(1), server.Buffer(64)
	again(server.Adapter, target, 0, 64, dapl.PrivAll)
	stale, before := target.AllRemote(), fixture.Live(t, harness.MR)
	t.Must(target.Close())
	suite.Equal(t, "change in registrations", -1, fixture.Live(t, harness.MR)-before)
	stage.Writes(client, stale, out.All(), dapl.StatusRemoteAccess)
	target.Untouched("the memory")
}

func overlapping(t *suite.T) {
	client, server := fixture.Pair(t)
	out, whole := client.Buffer(4096).Fill(1), server.Buffer(3*4096)
	part := again(server.Adapter, whole, 100, 4096, dapl.PrivAll)
	suite.Equal(t, "the keys differ", true, part.Registration().RMRContext != whole.Registration().RMRContext)
	t.Must(whole.Close())
	stage.Writes(client, part.Remote(0, 4096), out.All(), dapl.StatusSuccess)
	fixture.Ping(client, server)
	whole.HoldsOnly("the memory", 100, out.Data)
}

func rightsArePerRegion(t *suite.T) {
	client, server := fixture.Pair(t)
	local, target := client.Buffer(64), server.Buffer(64).Fill(1)
	readOnly := again(server.Adapter, target, 0, 64, dapl.PrivLocalRead|dapl.PrivRemoteRead)
	reads(client, readOnly, local)
	stage.Writes(client, readOnly.Remote(0, 64), local.Fill(2).All(), dapl.StatusRemoteAccess)
	target.Holds("the memory", 1)
}

func readOnlyMemory(t *suite.T) {
	client, server := fixture.Pair(t)
	page := os.Getpagesize()
	local, source := client.Buffer(page), server.Buffer(page).Fill(1)
	t.Must(source.Close())
	if err := unix.Mprotect(source.Data, unix.PROT_READ); err != nil {
		t.CannotRun(err)
	}
	reads(client, again(server.Adapter, source, 0, page, dapl.PrivLocalRead|dapl.PrivRemoteRead), local)
}

func many(t *suite.T) {
	const others = 16 // The provider's own regions, and the buffers.
	client, server := fixture.Pair(t)
	regions := min(300, server.Adapter.Device().MaxMR-others)
	out, whole := client.Buffer(regions).Fill(1), server.Buffer(regions)
	keys := map[uint32]bool{}
	for i := range regions {
		region := again(server.Adapter, whole, i, 1, dapl.PrivAll)
		keys[region.Registration().RMRContext] = true
		if i%10 == 9 {
			stage.Writes(client, region.Remote(0, 1), out.Segment(i, 1), dapl.StatusSuccess)
		}
	}
	suite.Equal(t, "distinct keys", regions, len(keys))
	fixture.Ping(client, server)
	for i := 9; i < regions; i += 10 {
		whole.HoldsAt("a region's byte", i, out.Data[i:i+1])
	}
}

func sync(t *suite.T) {
	a := fixture.Open(t)
	first := a.Buffer(4096).Fill(1)
	second := a.BufferWith(fixture.BufferSpec{Size: 100, Privileges: dapl.PrivAll, PZ: a.Zone()}).Fill(2)
	t.NoError("for a read", a.IA.SyncRDMARead(first.Segment(1, 4095), second.All()))
	t.NoError("for a write", a.IA.SyncRDMAWrite(first.Segment(1, 4095), second.All()))
	first.Holds("the first region", 1)
	second.Holds("the second region", 2)
}

func churn(t *suite.T) {
	a := fixture.Open(t)
	b := a.Buffer(4096)
	fixture.Churn(t, 100, func() { t.Must(again(a, b, 0, 4096, dapl.PrivAll).Close()) })
}

// again registers part of a buffer's memory once more.
func again(a *fixture.Adapter, b *fixture.Buffer, offset, length int, privileges dapl.Privileges) *dapl.LMR {
	return stage.Owned(a.IA.Register(a.PZ, b.Memory, b.Offset+offset, length, privileges))(a)
}

// reads reads a region that holds the pattern 1.
func reads(e *fixture.Endpoint, from *dapl.LMR, into *fixture.Buffer) {
	e.Adapter.T.Must(e.PostRDMARead(1, 0, from.Remote(0, len(into.Data)), into.All()))
	e.Sent(1)
	into.Holds("bytes read", 1)
}

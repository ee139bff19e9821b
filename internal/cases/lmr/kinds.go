package lmr

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// unsupported are the answers to a kind of region that a provider does not have.
var unsupported = []error{dapl.ErrModelNotSupported, dapl.ErrNotImplemented}

func init() {
	suite.Register(
		suite.Case{Name: "lmr/from-region", Basis: suite.Manual("dat_lmr_create"), Run: fromRegion,
			Rule: "DAT_MEM_TYPE_LMR is announced, and a region that is made from another leads to the same bytes."},
		suite.Case{Name: "lmr/shared-virtual", Basis: suite.Manual("dat_lmr_create"), Run: sharedVirtual,
			Rule: "DAT_MEM_TYPE_SHARED_VIRTUAL is announced, and shared memory can be registered as such."},
		suite.Case{Name: "lmr/zero-based", Basis: suite.Header("dat.h"), Run: zeroBased,
			Rule: "Zero-based addressing is refused as unsupported unless the adapter announces it, and is never ignored."},
		suite.Case{Name: "lmr/zero-based-on-iwarp", Basis: suite.Header("dat.h"), Profile: "says-iwarp",
			Run:  func(t *suite.T) { neverIgnored(fixture.Open(t)) },
			Rule: "On iWARP too, zero-based addressing is refused as unsupported, or it takes effect."},
		suite.Case{Name: "lmr/invalid-type", Basis: suite.Manual("dat_lmr_create"), Run: invalidType,
			Rule: "A memory type that DAT does not define is refused."},
		suite.Case{Name: "lmr/unmapped", Basis: suite.Manual("dat_lmr_create"), Run: unmapped,
			Rule: "Memory that is not mapped is refused, and the failure neither leaks nor holds the zone."},
		suite.Case{Name: "lmr/length-has-64-bits", Basis: suite.Manual("dat_lmr_create"), Run: lengthHas64Bits,
			Rule: "A length is not cut to 32 bits: one that reaches far past the mapping is refused, " +
				"however small its low half."},
		suite.Case{Name: "lmr/sync-invalid", Basis: suite.Manual("dat_lmr_sync_rdma_read"), Run: syncInvalid,
			Rule: "Synchronising a segment that lies outside its region is refused."},
	)
}

func fromRegion(t *suite.T) {
	client, server := fixture.Pair(t)
	a, out, original := server.Adapter, client.Buffer(64).Fill(1), server.Buffer(64)
	region := mandatory(a, offer.MemoryLMR,
		dapl.Region{Type: dapl.MemoryLMR, LMR: original.LMR, PZ: a.PZ, Privileges: dapl.PrivAll})
	if region == nil {
		region = original.LMR
	}
	stage.Writes(client, region.Remote(0, 64), out.All(), dapl.StatusSuccess)
	fixture.Ping(client, server)
	original.Holds("the memory", 1)
}

// mandatory registers a type of memory that dat_ia_query(3DAT) requires of every provider. If that
// fails it returns nil, and the failure must leave nothing behind.
func mandatory(a *fixture.Adapter, feature offer.Feature, region dapl.Region) *dapl.LMR {
	if !a.Offers(feature) {
		refused(a.T, a, "a type that is not announced", region, unsupported...)
		return nil
	}
	made, err := a.IA.CreateLMR(region)
	if !a.T.NoError("", err) {
		refused(a.T, a, "once more", region, dapl.Code(err).Type())
		return nil
	}
	a.Own(made)
	suite.Equal(a.T, "mem_type", region.Type, fixture.Get(made.Query())(a.T).Type)
	return made
}

func sharedVirtual(t *suite.T) {
	a := fixture.Open(t)
	// The mapping lasts as long as the process.
	shared := stage.FromHost(unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANON))(t)
	region := dapl.Region{Type: dapl.MemorySharedVirtual, Address: uint64(uintptr(unsafe.Pointer(&shared[0]))),
		Length: 4096, PZ: a.PZ, Privileges: dapl.PrivAll}
	copy(region.SharedID[:], fixture.Pattern(t.Rand().Uint64(), len(region.SharedID)))
	mandatory(a, offer.MemoryShared, region)
}

func zeroBased(t *suite.T) {
	a := fixture.Open(t)
	if a.IsIWARP() {
		t.Skipf("on iWARP this is for lmr/zero-based-on-iwarp")
	}
	neverIgnored(a)
}

func neverIgnored(a *fixture.Adapter) {
	t, region := a.T, virtual(a, a.Buffer(4096))
	region.Addressing = dapl.AddressingZB
	if !a.Offers(offer.ZeroBased) && !a.IsIWARP() {
		refused(t, a, "addressing that is not announced", region, unsupported...)
	} else if made, err := a.IA.CreateLMR(region); err != nil {
		t.ErrorIs("zero-based addressing", err, unsupported...)
		suite.Equal(t, "zb_supported", false, a.Limits.ZeroBasedSupported)
	} else {
		a.Own(made)
		suite.Equal(t, "va_type", dapl.AddressingZB, fixture.Get(made.Query())(t).Addressing)
	}
}

func invalidType(t *suite.T) {
	a := fixture.Open(t)
	region := virtual(a, a.Buffer(64))
	region.Type = 0x40
	refused(t, a, "memory type 0x40", region, dapl.ErrInvalidParameter, dapl.ErrModelNotSupported)
}

func unmapped(t *suite.T) {
	a := fixture.Open(t)
	// The first page of a process is never mapped.
	region := dapl.Region{Address: 64, Length: 64, PZ: a.PZ, Privileges: dapl.PrivAll}
	refused(t, a, "the first page", region, dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
	t.NoError("free of the zone", a.PZ.Close())
}

func lengthHas64Bits(t *suite.T) {
	a := fixture.Open(t)
	region := virtual(a, a.Buffer(4096))
	region.Length += 1 << 46
	refused(t, a, "64 TiB and a page", region, dapl.ErrInvalidParameter, dapl.ErrInsufficientResources)
}

func virtual(a *fixture.Adapter, b *fixture.Buffer) dapl.Region {
	return dapl.Region{Address: b.All().Address, Length: uint64(len(b.Data)), PZ: a.PZ, Privileges: dapl.PrivAll}
}

// refused checks that the registration fails with one of the errors, and leaves nothing behind.
func refused(t *suite.T, a *fixture.Adapter, what string, region dapl.Region, errs ...error) {
	fixture.Churn(t, 1, func() {
		made, err := a.IA.CreateLMR(region)
		t.ErrorIs(what, err, errs...)
		if err == nil {
			t.Must(made.Close())
		}
	})
}

func syncInvalid(t *suite.T) {
	a := fixture.Open(t)
	b := a.Buffer(64)
	t.NoError("inside", errors.Join(a.IA.SyncRDMARead(b.All()), a.IA.SyncRDMAWrite(b.All())))
	outside := b.Segment(32, 1<<20)
	t.ErrorIs("for a read", a.IA.SyncRDMARead(outside), dapl.ErrInvalidParameter)
	t.ErrorIs("for a write", a.IA.SyncRDMAWrite(outside), dapl.ErrInvalidParameter)
}

// Package transfer holds the rules that every post call on a connection shares, and the means to
// write more. It is no area: each area registers the rules for its own [Kind] of transfer.
package transfer

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// Kind is one of the calls that post a request.
type Kind struct {
	// Call is the C function.
	Call      string
	Operation dapl.Operation
	// Extension is the type in the completion of an IB extension.
	Extension dapl.ExtensionType
	// Local and Remote are the least privileges of the memory at each end.
	Local, Remote dapl.Privileges

	traits trait
}

// trait is a property of a kind, by which rules choose the kinds that they apply to.
type trait uint

const (
	anySize   trait = 1 << iota // moves any number of bytes, in several segments
	oneSided                    // names the peer's memory
	pulls                       // data flows to the requester
	consumes                    // takes one of the peer's receives
	standard                    // has a manual page; the others are IB extensions
	inlinable                   // a small one may be copied while it is posted
)

// The kinds. As a [Move], an atomic operation leaves the word alone, and so acts as a read of it.
var (
	Send = Kind{Call: "dat_ep_post_send", Operation: dapl.OpSend,
		Local: dapl.PrivLocalRead, Remote: dapl.PrivLocalWrite, traits: anySize | consumes | standard | inlinable}
	Write = Kind{Call: "dat_ep_post_rdma_write", Operation: dapl.OpRDMAWrite,
		Local: dapl.PrivLocalRead, Remote: dapl.PrivRemoteWrite, traits: anySize | oneSided | standard | inlinable}
	Read = Kind{Call: "dat_ep_post_rdma_read", Operation: dapl.OpRDMARead,
		Local: dapl.PrivLocalWrite, Remote: dapl.PrivRemoteRead, traits: anySize | oneSided | pulls | standard}
	Immediate = Kind{Call: "dat_ib_post_rdma_write_immed", Operation: dapl.OpRDMAWriteImmed,
		Extension: dapl.ExtRDMAWriteImmed, Local: dapl.PrivLocalRead, Remote: dapl.PrivRemoteWrite,
		traits: anySize | oneSided | consumes}
	FetchAndAdd = Kind{Call: "dat_ib_post_fetch_and_add", Operation: dapl.OpFetchAdd, Extension: dapl.ExtFetchAndAdd,
		Local: dapl.PrivLocalWrite, Remote: dapl.PrivRemoteAtomic, traits: oneSided | pulls}
	CmpAndSwap = Kind{Call: "dat_ib_post_cmp_and_swap", Operation: dapl.OpCmpSwap, Extension: dapl.ExtCmpAndSwap,
		Local: dapl.PrivLocalWrite, Remote: dapl.PrivRemoteAtomic, traits: oneSided | pulls}
)

// WordSize is the size of an atomic operation.
const WordSize = 8

func (k Kind) is(traits trait) bool { return k.traits&traits == traits }

// Basis is the manual page of the call, or the header that declares it.
func (k Kind) Basis() suite.Basis {
	if k.is(standard) {
		return suite.Manual(k.Call)
	}
	return suite.Header("dat_ib_extensions.h")
}

// Open opens an adapter, or skips the case if its device lacks this kind of transfer.
func (k Kind) Open(t *suite.T) *fixture.Adapter {
	a := fixture.Open(t)
	switch k.Operation {
	case dapl.OpRDMAWriteImmed:
		a.NeedImmediate()
	case dapl.OpFetchAdd, dapl.OpCmpSwap:
		a.NeedAtomics()
	}
	return a
}

// fit returns size, or the only size that this kind has.
func (k Kind) fit(size int) int {
	if k.is(anySize) {
		return size
	}
	return WordSize
}

// Post makes the call, with those of the arguments that it takes.
func (k Kind) Post(ep *dapl.EP, cookie uint64, flags dapl.CompletionFlags, remote dapl.RemoteSegment,
	immediate uint32, iov ...dapl.Segment) error {
	switch k.Operation {
	case dapl.OpRDMAWrite:
		return ep.PostRDMAWrite(cookie, flags, remote, iov...)
	case dapl.OpRDMARead:
		return ep.PostRDMARead(cookie, flags, remote, iov...)
	case dapl.OpRDMAWriteImmed:
		return ep.PostRDMAWriteImmed(cookie, flags, remote, immediate, iov...)
	case dapl.OpFetchAdd:
		return ep.PostFetchAndAdd(cookie, flags, remote, 0, iov[0])
	case dapl.OpCmpSwap:
		return ep.PostCmpAndSwap(cookie, flags, remote, 0, 0, iov[0])
	}
	return ep.PostSend(cookie, flags, iov...)
}

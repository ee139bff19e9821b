// Package limits holds the cases for the limits that an adapter announces.
package limits

import (
	"math"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

// small is a device whose limits can be reached in a moment.
const small = "small"

// othersOwn is how many of a kind the provider, the libraries below it and the fixture may hold.
const othersOwn = 8

var tooMuch = []error{dapl.ErrInvalidParameter, dapl.ErrInsufficientResources}

func init() {
	suite.Register(
		suite.Case{Name: "limits/match-the-device", Basis: suite.Manual("dat_ia_query"), Run: matchTheDevice,
			Env:  map[string]string{"DAPL_WR_MAX": "0x7fffffff"},
			Rule: "Each limit that the adapter announces is the device's own."},
		suite.Case{Name: "limits/dispatcher-length", Basis: suite.Manual("dat_ia_query"), Run: dispatcherLength,
			Profile: small,
			Rule:    "A dispatcher of max_evd_qlen is created, as are nearly max_evds short ones, and a longer one is refused."},
		suite.Case{Name: "limits/endpoint-attributes", Basis: suite.Manual("dat_ia_query"), Run: endpointAttributes,
			Profile: small,
			Rule:    "An endpoint can have every limit at once, and is refused for exceeding any one."},
		suite.Case{Name: "limits/queue-depth", Basis: suite.Manual("dat_ia_query"), Run: queueDepth, Profile: small,
			Rule: "An endpoint has max_dto_per_ep receives and as many sends outstanding, and all complete in order."},
		suite.Case{Name: "limits/segments", Basis: suite.Manual("dat_ia_query"), Run: segments,
			Rule: "A send, a receive, a write and a read each take as many segments as the adapter announces for them."},
		suite.Case{Name: "limits/reads-in-flight", Basis: suite.Manual("dat_ia_query"), Run: readsInFlight,
			Rule: "An endpoint has as many reads outstanding as the adapter announces, and the device is told so."},
		suite.Case{Name: "limits/message-size", Basis: suite.Manual("dat_ia_query"), Run: messageSize, Profile: small,
			Rule: "A message of max_message_size arrives whole."},
		suite.Case{Name: "limits/region-size", Basis: suite.Manual("dat_ia_query"), Run: regionSize, Profile: small,
			Rule: "A region of max_lmr_block_size is registered whole, and a longer one is refused."},
		suite.Case{Name: "limits/zones", Basis: suite.Manual("dat_ia_query"), Run: zones, Profile: small,
			Rule: "Zones can be created up to max_pzs; the next is refused for lack of resources, until one is freed."},
		suite.Case{Name: "limits/dispatchers", Basis: suite.Manual("dat_ia_query"), Run: dispatchers, Profile: small,
			Rule: "Dispatchers can be created up to max_evds; the next is refused for lack of resources, until one is freed."},
		suite.Case{Name: "limits/regions", Basis: suite.Manual("dat_ia_query"), Run: regions, Profile: small,
			Rule: "Regions can be created up to max_lmrs; the next is refused for lack of resources, until one is freed."},
		suite.Case{Name: "limits/endpoints", Basis: suite.Manual("dat_ia_query"), Run: endpoints, Profile: small,
			Rule: "Endpoints can be created up to max_eps; the next is refused for lack of resources, until one is freed."},
	)
}

func matchTheDevice(t *suite.T) {
	a := fixture.Open(t)
	limits, device := a.Limits, a.Device()
	for _, limit := range []struct {
		name               string
		offered, announced int
	}{
		{"max_eps", device.MaxQP, limits.MaxEPs},
		{"max_dto_per_ep", device.MaxQPWR, limits.MaxDTOsPerEP},
		{"max_rdma_read_per_ep_in", device.MaxReadsIn, limits.MaxRDMAReadPerEPIn},
		{"max_rdma_read_per_ep_out", device.MaxReadsOut, limits.MaxRDMAReadPerEPOut},
		{"max_evds", device.MaxCQ, limits.MaxEVDs},
		{"max_evd_qlen", device.MaxCQE, limits.MaxEVDQueueLength},
		{"max_iov_segments_per_dto", device.MaxSGE, limits.MaxIOVPerDTO},
		{"max_iov_segments_per_rdma_write", device.MaxSGE, limits.MaxIOVPerRDMAWrite},
		{"max_lmrs", device.MaxMR, limits.MaxLMRs},
		{"max_lmr_block_size", int(min(device.MaxMRSize, math.MaxUint32)), int(limits.MaxLMRBlockSize)},
		{"max_pzs", device.MaxPD, limits.MaxPZs},
		{"max_message_size", device.MaxMessage, int(limits.MaxMessageSize)},
		{"max_rdma_size", device.MaxMessage, int(limits.MaxRDMASize)},
	} {
		// A site's file may allow less.
		least, _ := a.Offered().Range(offer.Limit(limit.name))
		if limit.announced < least || limit.announced > limit.offered {
			fixture.Same(t, limit.name, limit.offered, limit.announced)
		}
	}
}

func dispatcherLength(t *suite.T) {
	a := fixture.Open(t)
	for _, streams := range []dapl.EVDFlags{dapl.StreamSoftware, dapl.StreamDTO} {
		length := fixture.Get(a.Queue(a.Limits.MaxEVDQueueLength, streams).Query())(t).Length
		suite.Equal(t, "evd_qlen is long enough", true, length >= a.Limits.MaxEVDQueueLength)
		t.ErrorIs("one longer", fixture.Err(a.IA.CreateEVD(a.Limits.MaxEVDQueueLength+1, streams, nil)), tooMuch...)
	}
	t.Step("many") // limits/dispatchers goes on to the refusal.
	for range a.Limits.MaxEVDs - othersOwn {
		a.Queue(1, dapl.StreamDTO)
	}
}

func endpointAttributes(t *suite.T) {
	a := fixture.Open(t)
	fixture.Ping(a.Pair(atTheLimits(a)))
	for name, exceed := range map[string]func(*dapl.EPAttr){
		"max_message_size":  func(attr *dapl.EPAttr) { attr.MaxMessageSize++ },
		"max_rdma_size":     func(attr *dapl.EPAttr) { attr.MaxRDMASize++ },
		"max_recv_dtos":     func(attr *dapl.EPAttr) { attr.MaxRecvDTOs++ },
		"max_request_dtos":  func(attr *dapl.EPAttr) { attr.MaxRequestDTOs++ },
		"max_recv_iov":      func(attr *dapl.EPAttr) { attr.MaxRecvIOV++ },
		"max_request_iov":   func(attr *dapl.EPAttr) { attr.MaxRequestIOV++ },
		"max_rdma_read_in":  func(attr *dapl.EPAttr) { attr.MaxRDMAReadIn++ },
		"max_rdma_read_out": func(attr *dapl.EPAttr) { attr.MaxRDMAReadOut++ },
	} {
		_, err := a.TryEndpoint(atTheLimits(a), func(s *fixture.EndpointSpec) { exceed(&s.Attr) })
		t.ErrorIs(name, err, tooMuch...)
	}
}

func queueDepth(t *suite.T) {
	a := fixture.Open(t)
	depth := a.Limits.MaxDTOsPerEP
	client, server := a.Pair(fixture.WithDepth(depth))
	out, in := client.Buffer(depth).Fill(1), server.Buffer(depth)
	for i := range depth {
		t.Must(server.PostRecv(uint64(i), 0, in.Segment(i, 1)))
	}
	for i := range depth {
		t.Must(client.PostSend(uint64(i), 0, out.Segment(i, 1)))
	}
	for cookie := range uint64(depth) {
		client.Sent(cookie)
		server.Received(cookie)
	}
	in.Holds("the messages", 1)
}

func segments(t *suite.T) {
	a := fixture.Open(t)
	client, server := a.Pair(atTheLimits(a), fixture.WithDepth(4))
	const piece = 300
	split := func(b *fixture.Buffer) (iov []dapl.Segment) {
		for offset := 0; offset < len(b.Data); offset += piece {
			iov = append(iov, b.Segment(offset, piece))
		}
		return iov
	}
	out, in := client.Buffer(piece*a.Limits.MaxIOVPerDTO).Fill(1), server.Buffer(piece*a.Limits.MaxIOVPerDTO)
	t.Must(server.PostRecv(1, 0, split(in)...))
	t.Must(client.PostSend(2, 0, split(out)...))
	client.Sent(2)
	server.Received(1)
	in.Holds("the message", 1)
	out, in = client.Buffer(piece*a.Limits.MaxIOVPerRDMAWrite).Fill(2), server.Buffer(piece*a.Limits.MaxIOVPerRDMAWrite)
	t.Must(client.PostRDMAWrite(3, 0, in.AllRemote(), split(out)...))
	client.Sent(3)
	fixture.Ping(client, server)
	in.Holds("the bytes written", 2)
	out, in = server.Buffer(piece*a.Limits.MaxIOVPerRDMARead).Fill(3), client.Buffer(piece*a.Limits.MaxIOVPerRDMARead)
	t.Must(client.PostRDMARead(4, 0, out.AllRemote(), split(in)...))
	client.Sent(4)
	in.Holds("the bytes read", 3)
}

func readsInFlight(t *suite.T) {
	a := fixture.Open(t)
	reads := min(a.Limits.MaxRDMAReadPerEPIn, a.Limits.MaxRDMAReadPerEPOut, a.Limits.MaxDTOsPerEP)
	client, server := a.Pair(fixture.WithDepth(reads), func(s *fixture.EndpointSpec) {
		s.Attr.MaxRDMAReadIn, s.Attr.MaxRDMAReadOut = reads, reads
	})
	qp := fixture.Snapshot(t).Requested.RC
	fixture.Same(t, "responder resources", reads, qp.ReadsIn)
	fixture.Same(t, "initiator depth", reads, qp.ReadsOut)
	const size = 1024
	source, in := server.Buffer(reads*size).Fill(1), client.Buffer(reads*size)
	for i := range reads {
		t.Must(client.PostRDMARead(uint64(i), 0, source.Remote(i*size, size), in.Segment(i*size, size)))
	}
	for cookie := range uint64(reads) {
		client.Sent(cookie)
	}
	in.Holds("the bytes read", 1)
}

func messageSize(t *suite.T) {
	client, server := fixture.Pair(t)
	// The same bytes are sent in each segment, which spares filling so much memory.
	size, segments := int(client.Attr.MaxMessageSize), client.Attr.MaxRequestIOV
	out, in := client.Buffer(size/segments).Fill(1), server.Buffer(size)
	t.Must(server.PostRecv(1, 0, in.All()))
	t.Must(client.PostSend(2, 0, slices.Repeat([]dapl.Segment{out.All()}, segments)...))
	fixture.Same(t, "length sent", size, int(client.Sent(2).DTO.Length))
	fixture.Same(t, "length received", size, int(server.Received(1).DTO.Length))
	for i := range segments {
		in.HoldsAt("the message", i*len(out.Data), out.Data)
	}
}

func regionSize(t *suite.T) {
	a := fixture.Open(t)
	size := int(a.Limits.MaxLMRBlockSize)
	region := stage.Owned(a.IA.AllocLMR(a.PZ, size, dapl.PrivAll))(a)
	suite.Equal(t, "registered_size is enough", true, region.Registration().Size >= uint64(size))
	t.ErrorIs("one byte more", fixture.Err(a.IA.AllocLMR(a.PZ, size+1, dapl.PrivAll)), tooMuch...)
}

func atTheLimits(a *fixture.Adapter) fixture.Option {
	return func(s *fixture.EndpointSpec) {
		attr, limits := &s.Attr, a.Limits
		attr.MaxRecvDTOs, attr.MaxRequestDTOs = limits.MaxDTOsPerEP, limits.MaxDTOsPerEP
		attr.MaxRecvIOV, attr.MaxRequestIOV = limits.MaxIOVPerDTO, limits.MaxIOVPerDTO
		attr.MaxRDMAReadIOV, attr.MaxRDMAWriteIOV = limits.MaxIOVPerRDMARead, limits.MaxIOVPerRDMAWrite
		attr.MaxRDMAReadIn, attr.MaxRDMAReadOut = limits.MaxRDMAReadPerEPIn, limits.MaxRDMAReadPerEPOut
	}
}

func zones(t *suite.T) {
	a := fixture.Open(t)
	exhaust(t, a, a.Limits.MaxPZs, func() (fixture.Closable, error) { return a.IA.CreatePZ() })
}

func dispatchers(t *suite.T) {
	a := fixture.Open(t)
	exhaust(t, a, a.Limits.MaxEVDs, func() (fixture.Closable, error) { return a.IA.CreateEVD(1, dapl.StreamDTO, nil) })
}

func regions(t *suite.T) {
	a := fixture.Open(t)
	b := a.Buffer(8)
	exhaust(t, a, a.Limits.MaxLMRs, func() (fixture.Closable, error) {
		return a.IA.Register(a.PZ, b.Memory, b.Offset, 8, dapl.PrivAll)
	})
}

func endpoints(t *suite.T) {
	a := fixture.Open(t)
	first := a.Endpoint(fixture.WithDepth(1))
	exhaust(t, a, a.Limits.MaxEPs, func() (fixture.Closable, error) {
		return a.TryEndpoint(fixture.WithDepth(1), fixture.WithQueues(first.Recv, first.Request, first.Conn))
	})
}

// exhaust creates objects until one is refused. That must be at the limit, less othersOwn.
func exhaust(t *suite.T, a *fixture.Adapter, limit int, create func() (fixture.Closable, error)) {
	var last fixture.Closable
	made := 0
	for ; made <= limit; made++ {
		object, err := create()
		if err != nil {
			break
		}
		last = object
		a.Own(object)
	}
	if made < limit-othersOwn || made > limit {
		t.Fatalf("objects created", "%d, with a limit of %d", made, limit)
	}
	t.Step("at the limit")
	fixture.Churn(t, 2, func() { t.ErrorIs("one more", fixture.Err(create()), dapl.ErrInsufficientResources) })
	t.Step("after a free")
	t.Must(last.Close())
	stage.Owned(create())(a)
}

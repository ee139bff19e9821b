package dapl_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/daplharness/dtestx/dapl"
)

// The examples run under `dtestx sim`, which provides the name soft-ucm.

func must[V any](value V, err error) V {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// Two endpoints of one adapter connect, and one sends the other a message.
func Example() {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	ia := must(dapl.Open("soft-ucm"))
	defer func() { check(ia.Close()) }()
	pz := must(ia.CreatePZ())

	endpoint := func() (*dapl.EP, dapl.EPConfig) {
		config := dapl.EPConfig{
			PZ:         pz,
			RecvEVD:    must(ia.CreateEVD(8, dapl.StreamDTO, nil)),
			RequestEVD: must(ia.CreateEVD(8, dapl.StreamDTO, nil)),
			ConnectEVD: must(ia.CreateEVD(8, dapl.StreamConnection, nil)),
			Attr:       &dapl.EPAttr{MaxMessageSize: 64, MaxRecvDTOs: 8, MaxRequestDTOs: 8, MaxRecvIOV: 1, MaxRequestIOV: 1},
		}
		return must(ia.CreateEP(config)), config
	}
	client, clientQueues := endpoint()
	server, serverQueues := endpoint()

	requests := must(ia.CreateEVD(8, dapl.StreamCR, nil))
	listener := must(ia.CreatePSP(4711, requests, dapl.PSPConsumer))
	check(client.Connect(must(ia.Address()), listener.Qualifier(), dapl.Forever, nil))
	check(must(requests.Wait(ctx)).Request.CR.Accept(server, nil))
	fmt.Println(must(clientQueues.ConnectEVD.Wait(ctx)))
	fmt.Println(must(serverQueues.ConnectEVD.Wait(ctx)))

	memory := must(ia.AllocLMR(pz, 128, dapl.PrivAll))
	defer func() { check(memory.Close()) }()
	check(server.PostRecv(1, dapl.CompletionDefault, memory.Segment(64, 64)))
	check(client.PostSend(2, dapl.CompletionDefault, memory.Segment(0, copy(memory.Bytes(), "hello"))))
	received := must(serverQueues.RecvEVD.Wait(ctx)).DTO
	fmt.Printf("%v: %s\n", received.Status, memory.Bytes()[64:][:received.Length])
	// Output:
	// DAT_CONNECTION_EVENT_ESTABLISHED
	// DAT_CONNECTION_EVENT_ESTABLISHED
	// DAT_DTO_SUCCESS: hello
}

func ExampleOpenQuery() {
	attributes := must(dapl.OpenQuery("soft-ucm"))
	fmt.Println(attributes.IA.AdapterName, attributes.Provider.Specific.True(dapl.AttrUD))
	// Output: soft0 true
}

func ExampleError() {
	ia := must(dapl.Open("soft-ucm"))
	defer func() { check(ia.Close()) }()
	must(ia.CreatePZ())

	err := ia.CloseWith(dapl.Graceful)
	fmt.Println(err)
	fmt.Println(errors.Is(err, dapl.ErrInvalidState), errors.Is(err, dapl.SubInvalidStateIAInUse))
	// Output:
	// dat_ia_close: DAT_INVALID_STATE (DAT_INVALID_STATE_IA_IN_USE)
	// true true
}

func ExampleEVD_Wait() {
	ia := must(dapl.Open("soft-ucm"))
	defer func() { check(ia.Close()) }()
	evd := must(ia.CreateEVD(8, dapl.StreamSoftware, nil))
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()

	check(evd.PostSoftware(42))
	fmt.Println(must(evd.Wait(ctx)).Software)
	_, err := evd.Wait(ctx)
	fmt.Println(err)
	// Output:
	// 42
	// dat_evd_wait: context deadline exceeded
}

func ExampleAs() {
	ia := must(dapl.Open("soft-ucm"))
	defer func() { check(ia.Close()) }()
	pz := must(ia.CreatePZ())

	fmt.Println(dapl.As[dapl.EP](pz.Handle()).Reset())
	// Output: dat_ep_reset: DAT_INVALID_HANDLE (DAT_INVALID_HANDLE_EP)
}

// joined connects two endpoints of one adapter. It returns the first, and its queue of completions.
func joined(ctx context.Context, ia *dapl.IA, pz *dapl.PZ) (*dapl.EP, *dapl.EVD) {
	events := must(ia.CreateEVD(8, dapl.StreamCR|dapl.StreamConnection, nil))
	completions := must(ia.CreateEVD(8, dapl.StreamDTO, nil))
	config := dapl.EPConfig{
		PZ: pz, RecvEVD: completions, RequestEVD: completions, ConnectEVD: events, Attr: attributes(dapl.ServiceRC),
	}
	client, server := must(ia.CreateEP(config)), must(ia.CreateEP(config))
	listener := must(ia.CreatePSP(4712, events, dapl.PSPConsumer))
	check(client.Connect(must(ia.Address()), listener.Qualifier(), dapl.Forever, nil))
	check(must(events.Wait(ctx)).Request.CR.Accept(server, nil))
	must(events.Wait(ctx))
	must(events.Wait(ctx))
	return client, completions
}

// One call posts an RDMA write, and an RDMA read of what it wrote.
func ExampleEP_PostBatch() {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	ia := must(dapl.Open("soft-ucm"))
	defer func() { check(ia.Close()) }()
	pz := must(ia.CreatePZ())
	ep, completions := joined(ctx, ia, pz)
	memory := must(ia.AllocLMR(pz, 15, dapl.PrivAll))
	defer func() { check(memory.Close()) }()

	copy(memory.Bytes(), "hello")
	posted := must(ep.PostBatch([]dapl.Work{
		{Operation: dapl.OpRDMAWrite, Local: memory.Segment(0, 5), Remote: memory.Remote(5, 5)},
		{Operation: dapl.OpRDMARead, Local: memory.Segment(10, 5), Remote: memory.Remote(5, 5)},
	}))
	for range posted {
		fmt.Println(must(completions.Wait(ctx)).DTO.Status)
	}
	fmt.Printf("%s\n", memory.Bytes())
	// Output:
	// DAT_DTO_SUCCESS
	// DAT_DTO_SUCCESS
	// hellohellohello
}

func ExampleEP_PostFetchAndAdd() {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	ia := must(dapl.Open("soft-ucm"))
	defer func() { check(ia.Close()) }()
	pz := must(ia.CreatePZ())
	ep, completions := joined(ctx, ia, pz)
	memory := must(ia.AllocLMR(pz, 16, dapl.PrivAll|dapl.PrivRemoteAtomic))
	defer func() { check(memory.Close()) }()

	for range 2 {
		check(ep.PostFetchAndAdd(0, dapl.CompletionDefault, memory.Remote(0, 8), 5, memory.Segment(8, 8)))
		must(completions.Wait(ctx))
		fmt.Println("it was", binary.NativeEndian.Uint64(memory.Bytes()[8:]))
	}
	// Output:
	// it was 0
	// it was 5
}

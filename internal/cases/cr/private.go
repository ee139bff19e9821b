package cr

import (
	"bytes"
	"math"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	accept, reject := suite.Manual("dat_cr_accept"), suite.Header("dat.h")
	suite.Register(
		suite.Case{Name: "cr/reply-data", Basis: accept, Run: replyData,
			Rule: "An accept's private data of every legal length reaches the client."},
		suite.Case{Name: "cr/reply-data-size", Basis: accept, Run: replyDataSize, Only: stage.OnlyUnpadded(),
			Rule: "The client is told the size of the accept's private data."},
		suite.Case{Name: "cr/reply-data-over-limit", Basis: accept, Run: oneTooLong(byAccept),
			Rule: "An accept with one byte more than the limit is refused without effect, or delivers every byte."},
		suite.Case{Name: "cr/reply-data-far-over-limit", Basis: accept, Run: farTooLong(byAccept),
			Rule: "An accept with more than the transport can carry is refused without effect on the request or the client."},
		suite.Case{Name: "cr/reply-data-negative-size", Basis: accept, Run: replyNegativeSize,
			Rule: "A negative size of private data is an invalid parameter."},
		suite.Case{Name: "cr/refused-accept-then-connect", Basis: accept, Run: refusedAcceptThenConnect,
			Only: suite.Only{Kinds: stage.OnlyUnpadded().Kinds,
				Because: "other providers' limit on a reply is not the one that they announce"},
			Rule: "An endpoint whose accept was refused can connect instead."},
		suite.Case{Name: "cr/reject-data", Basis: reject, Run: rejectData,
			Rule: "A reject's private data of every legal length reaches the client."},
		suite.Case{Name: "cr/reject-data-size", Basis: reject, Run: rejectDataSize, Only: stage.OnlyUnpadded(),
			Rule: "The client is told the size of the reject's private data."},
		suite.Case{Name: "cr/reject-data-padded-size", Basis: suite.Robustness, Run: rejectPaddedSize,
			Only: stage.OnlyOn(harness.CMA, "only cma puts a header of its own into a reject"),
			Rule: "The size of a reject's private data does not count the provider's header."},
		suite.Case{Name: "cr/reject-data-over-limit", Basis: reject, Run: oneTooLong(byReject, dapl.ErrLengthError),
			Rule: "A reject with one byte more than the limit is refused without effect, or delivers every byte."},
		suite.Case{Name: "cr/reject-data-far-over-limit", Basis: reject, Run: farTooLong(byReject, dapl.ErrLengthError),
			Rule: "A reject with more than the transport can carry is refused without effect on the request or the client."},
	)
}

// farOver is more than an InfiniBand reply or reject can hold.
const farOver = 200

// answer sends private data back, and returns the client's event. It leaves nothing connected.
type answer func(cr *dapl.CR, client, server *fixture.Endpoint, data []byte) (dapl.ConnectionEvent, error)

func byAccept(cr *dapl.CR, client, server *fixture.Endpoint, data []byte) (dapl.ConnectionEvent, error) {
	lent := slices.Clone(data)
	if err := cr.Accept(server.EP, lent); err != nil {
		return dapl.ConnectionEvent{}, err
	}
	clear(lent)
	event := stage.Established(client, server)
	fixture.Disconnect(client, server, dapl.Graceful)
	return event.Connection, nil
}

func byReject(cr *dapl.CR, client, _ *fixture.Endpoint, data []byte) (dapl.ConnectionEvent, error) {
	lent := slices.Clone(data)
	if err := cr.Reject(lent); err != nil {
		return dapl.ConnectionEvent{}, err
	}
	clear(lent)
	return client.Expect(dapl.EventPeerRejected).Connection, nil
}

// longest is a request's private data that no answer equals. With it, a provider that reports the
// request's size for the answer's, which other cases are about, still shows every byte.
func longest(a *fixture.Adapter) []byte {
	return bytes.Repeat([]byte{fixture.Blank}, a.Provider.MaxPrivateDataSize)
}

func everyLength(t *suite.T, send answer) {
	a := fixture.Open(t)
	stage.EachLength(a, func(l *fixture.Listener, client, server *fixture.Endpoint, n int) {
		event := fixture.Get(send(stage.Ask(l, client, longest(a)), client, server, stage.PrivateData(n)))(t)
		stage.Carries(t, stage.PrivateData(n), event.PrivateData)
	})
}

func replyData(t *suite.T)  { everyLength(t, byAccept) }
func rejectData(t *suite.T) { everyLength(t, byReject) }

func toldSize(t *suite.T, send answer) {
	const asked = 5
	a := fixture.Open(t)
	limit := a.Provider.MaxPrivateDataSize
	for _, n := range []int{0, 1, asked, asked + 1, limit - 1, limit} {
		p := stage.Request(a, stage.PrivateData(asked))
		got := fixture.Get(send(p.CR, p.Client, p.Server, stage.PrivateData(n)))(t).PrivateDataSize
		suite.Equal(t, "private_data_size"+map[int]string{asked: " is the request's", limit: " is the limit"}[got], n, got)
	}
}

func replyDataSize(t *suite.T)  { toldSize(t, byAccept) }
func rejectDataSize(t *suite.T) { toldSize(t, byReject) }

func rejectPaddedSize(t *suite.T) {
	const inReject, header = 148, 4 // InfiniBand's private data in a REJ, and the version that cma puts first.
	p := stage.Request(fixture.Open(t), nil)
	event := fixture.Get(byReject(p.CR, p.Client, nil, stage.PrivateData(8)))(t)
	suite.Equal(t, "private_data_size", min(event.PrivateDataSize, inReject-header), event.PrivateDataSize)
	stage.Carries(t, stage.PrivateData(8), event.PrivateData)
}

// tooLong answers with n bytes, which must arrive whole or be refused as invalid or with one of the errors.
func tooLong(a *fixture.Adapter, send answer, n int, refusals ...error) {
	t, p := a.T, stage.Request(a, longest(a))
	event, err := send(p.CR, p.Client, p.Server, stage.PrivateData(n))
	if err == nil {
		stage.Carries(t, stage.PrivateData(n), event.PrivateData)
		return
	}
	t.ErrorIs("the refusal", err, append([]error{dapl.ErrInvalidParameter}, refusals...)...)
	unharmed(p)
}

// unharmed completes a request whose answer was refused. If the refusal has ended the request, its
// listener must still take another.
func unharmed(p *stage.Pending) {
	t := p.Adapter.T
	stage.Settle(p.Adapter)
	p.Server.InState("the server's state", dapl.StateUnconnected)
	if event, err := p.Listener.Requests.Dequeue(); err == nil {
		suite.Equal(t, "a second request", "no event", event.Number.String())
		t.Must(event.Request.CR.Reject(nil))
		p.Server = p.Adapter.Endpoint() // The first has been joined to the lost request's queue pair.
	} else if p.Client.InState("the client's state", dapl.StateActiveConnectionPending) {
		p.Complete()
		return
	}
	p.Client.Expect(stage.Refusals()...)
	stage.JoinAndPing(p.Listener, p.Adapter.Endpoint(), p.Server)
}

func oneTooLong(send answer, refusals ...error) func(*suite.T) {
	return func(t *suite.T) {
		a := fixture.Open(t)
		tooLong(a, send, a.Provider.MaxPrivateDataSize+1, refusals...)
	}
}

func farTooLong(send answer, refusals ...error) func(*suite.T) {
	return func(t *suite.T) { tooLong(fixture.Open(t), send, farOver, refusals...) }
}

func replyNegativeSize(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	t.Step("accept")
	err := dapl.Misuse{}.Accept(p.CR, p.Server.EP, math.MinInt32, stage.PrivateData(8))
	if stage.IsInvalid(t, err); err != nil {
		unharmed(p)
		return
	}
	stage.Established(p.Client, p.Server)
	stage.Works(p.Client, p.Server)
}

func refusedAcceptThenConnect(t *suite.T) {
	p := stage.Request(fixture.Open(t), nil)
	stage.IsInvalid(t, p.CR.Accept(p.Server.EP, stage.PrivateData(farOver)))
	stage.Reject(p.CR, p.Client)
	t.Step("connect")
	stage.JoinAndPing(p.Listener, p.Server, p.Adapter.Endpoint())
}

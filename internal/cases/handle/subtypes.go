package handle

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "handle/subtype-names-the-argument", Basis: suite.Header("dat_error.h"), Run: namesTheArgument,
			Rule: "The subtype of a refusal, if it has one, names the argument or the kind of handle that was wrong."},
		suite.Case{Name: "handle/subtype-names-the-state", Basis: suite.Header("dat_error.h"), Run: namesTheState,
			Rule: "The subtype of a refusal for an endpoint's state, if it has one, names that state."},
	)
}

func namesTheArgument(t *suite.T) {
	a := fixture.Open(t)
	t.Step("the first handle")
	wrong, other := a.PZ.Handle(), a.CNO().Handle()
	family := func(name string, results []error, subtypes ...error) {
		for i, err := range results {
			stage.RefusedAs(t, fmt.Sprint(name, " call ", i+1), err, dapl.ErrInvalidHandle,
				append(subtypes, dapl.SubInvalidHandle1)...)
		}
	}
	family("zone", zoneCalls(a, other), dapl.SubInvalidHandlePZ)
	family("dispatcher", dispatcherCalls(a, wrong))
	family("CNO", cnoCalls(a, wrong), dapl.SubInvalidHandleCNO)
	family("endpoint", append(endpointCalls(a, wrong), transferCalls(a, wrong)...), dapl.SubInvalidHandleEP)
	if notEP := dapl.As[dapl.EP](wrong); a.Limits.ExtensionVersion >= dapl.UDFreeVersion && !a.IsIWARP() {
		family("datagram endpoint", []error{notEP.FreeCM(1), notEP.FreeAH(dapl.AddressHandle{})}, dapl.SubInvalidHandleEP)
	}
	points, regions := servicePointCalls(a, wrong), memoryCalls(a, wrong)
	family("public point", points[:2], dapl.SubInvalidHandlePSP)
	family("reserved point", points[2:4], dapl.SubInvalidHandleRSP)
	family("request", points[4:], dapl.SubInvalidHandleCR)
	family("local region", regions[:2], dapl.SubInvalidHandleLMR)
	family("remote region", regions[2:], dapl.SubInvalidHandleRMR)
	family("shared queue", srqCalls(a, wrong), dapl.SubInvalidHandleSRQ)

	reserved := stage.Reserve(a).Handle()
	family("reserved point as a region", memoryCalls(a, reserved), dapl.SubInvalidHandleLMR, dapl.SubInvalidHandleRMR)
	t.Step("further handles")
	furtherHandles(a, other)
	t.Step("values")
	values(a)
	t.Step("states and resources")
	statesAndResources(a)
}

func statesAndResources(a *fixture.Adapter) {
	t, b := a.T, a.Buffer(8)
	client, server := a.Endpoint(fixture.WithDepth(1)), a.Endpoint()
	stage.RefusedAs(t, "a send too early", client.PostSend(1, 0, b.All()), dapl.ErrInvalidState,
		dapl.SubInvalidStateEPUnconnected)
	t.Must(client.PostRecv(1, 0, b.All()))
	stage.RefusedAs(t, "a receive too many", client.PostRecv(2, 0, b.All()), dapl.ErrInsufficientResources,
		dapl.SubResourceMemory, dapl.SubResourceCredits)
	stage.Join(a.Listen(), client, server)
	t.Must(server.PostSend(1, 0, server.Buffer(8).All()))
	server.Sent(1)
	client.Received(1)
	stage.RefusedAs(t, "a dispatcher too long",
		fixture.Err(a.IA.CreateEVD(a.Limits.MaxEVDQueueLength+1, dapl.StreamDTO, nil)),
		dapl.ErrInsufficientResources, dapl.SubResourceTEVD)
	q := a.Queue(4, dapl.StreamSoftware)
	t.Must(q.SetUnwaitable())
	_, _, err := q.WaitRaw(0, 1)
	stage.RefusedAs(t, "an unwaitable dispatcher", err, dapl.ErrInvalidState, dapl.SubInvalidStateEVDUnwaitable)
	if a.Device().MaxSRQ > 0 {
		srq := a.SRQ(4)
		stage.RefusedAs(t, "a receive beside a shared queue", a.Endpoint(fixture.WithSRQ(srq)).PostRecv(1, 0, b.All()),
			dapl.ErrInvalidState, dapl.SubInvalidStateSRQInUse)
		stage.RefusedAs(t, "a shared queue in use", srq.Close(), dapl.ErrInvalidState, dapl.SubInvalidStateSRQInUse)
	}
	if a.Limits.Extension == dapl.ExtensionIB {
		stage.RefusedAs(t, "a datagram on a connection", client.PostSendUD(1, 0, dapl.AddressHandle{}, b.All()),
			dapl.ErrInvalidHandle, dapl.SubInvalidHandleEP)
	}
}

func furtherHandles(a *fixture.Adapter, wrong dapl.Handle) {
	t, b := a.T, a.Buffer(8)
	check := func(what string, err error, subtype dapl.ErrorSubtype) {
		stage.RefusedAs(t, what, err, dapl.ErrInvalidHandle, subtype)
	}
	notZone, notCNO, notEP := dapl.As[dapl.PZ](wrong), dapl.As[dapl.CNO](a.PZ.Handle()), dapl.As[dapl.EP](wrong)
	software, requests, e := a.Queue(4, dapl.StreamSoftware), a.Queue(4, dapl.StreamCR), a.Endpoint()
	check("CNO of a new dispatcher", fixture.Err(a.IA.CreateEVD(4, dapl.StreamDTO, notCNO)), dapl.SubInvalidHandleCNO)
	check("CNO of a dispatcher", software.ModifyCNO(notCNO), dapl.SubInvalidHandleCNO)
	check("zone of a region", fixture.Err(a.IA.Register(notZone, b.Memory, b.Offset, 8, dapl.PrivAll)),
		dapl.SubInvalidHandlePZ)
	check("origin of a region", fixture.Err(a.IA.CreateLMR(dapl.Region{Type: dapl.MemoryLMR,
		LMR: dapl.As[dapl.LMR](wrong), PZ: a.PZ})), dapl.SubInvalidHandleLMR)
	check("zone of a shared queue", fixture.Err(a.IA.CreateSRQ(notZone, dapl.SRQAttr{MaxRecvDTOs: 1, MaxRecvIOV: 1})),
		dapl.SubInvalidHandlePZ)
	for _, evd := range []*dapl.EVD{dapl.As[dapl.EVD](wrong), software.EVD} {
		check("dispatcher of a public point", fixture.Err(a.IA.CreatePSP(t.Qualifier(), evd, dapl.PSPConsumer)),
			dapl.SubInvalidHandleEVDCR)
		check("dispatcher of any point", fixture.Err(a.IA.CreatePSPAny(evd, dapl.PSPConsumer)), dapl.SubInvalidHandleEVDCR)
		check("dispatcher of a reserved point", fixture.Err(a.IA.CreateRSP(t.Qualifier(), e.EP, evd)),
			dapl.SubInvalidHandleEVDCR)
		options := dapl.DefaultOpenOptions()
		options.AsyncEVD = evd.Handle()
		check("dispatcher of an adapter", fixture.Err(dapl.OpenWith(t.Provider.Name, options)), dapl.SubInvalidHandleEVDAsync)
	}
	check("endpoint of a reserved point", fixture.Err(a.IA.CreateRSP(t.Qualifier(), notEP, requests.EVD)),
		dapl.SubInvalidHandleEP)
	if a.Device().MaxSRQ > 0 {
		check("shared queue of an endpoint", fixture.Err(a.TryEndpoint(fixture.WithSRQ(dapl.As[dapl.SRQ](wrong)))),
			dapl.SubInvalidHandleSRQ)
	}
	check("connection to duplicate", e.DupConnect(notEP, dapl.Forever, nil, dapl.QoSBestEffort), dapl.SubInvalidHandleEP)

	p := stage.Request(a, nil)
	check("endpoint to accept with", p.CR.Accept(notEP, nil), dapl.SubInvalidHandleEP)
	check("no endpoint to accept with", p.CR.Accept(nil, nil), dapl.SubInvalidHandleEP)
	deaf := stage.Owned(a.IA.CreateEP(dapl.EPConfig{PZ: a.PZ}))(a)
	check("accept with no dispatcher", p.CR.Accept(deaf, nil), dapl.SubInvalidHandleEP)
	check("connect with no dispatcher", deaf.Connect(a.Address, t.Qualifier(), dapl.Forever, nil),
		dapl.SubInvalidHandleEVDConn)
	zoneless := stage.Owned(a.IA.CreateEP(dapl.EPConfig{ConnectEVD: e.Conn.EVD}))(a)
	check("accept with no zone", p.CR.Accept(zoneless, nil), dapl.SubInvalidHandleEP)
	stage.RefusedAs(t, "connect with no zone", zoneless.Connect(a.Address, t.Qualifier(), dapl.Forever, nil),
		dapl.ErrInvalidState, dapl.SubInvalidStateEPNotready, dapl.SubInvalidStateEPPZ, dapl.SubInvalidStateEPUnconfigured)
	p.Complete()
}

func values(a *fixture.Adapter) {
	t, misuse := a.T, dapl.Misuse{}
	check := func(what string, err error, position int) {
		stage.RefusedAs(t, what, err, dapl.ErrInvalidParameter, dapl.SubInvalidArg1+dapl.ErrorSubtype(position-1))
	}
	for kind, object := range queryable(a) {
		position := 3
		if kind == dapl.TypeIA {
			position = 4
		}
		check("result of a query of "+kind.String(), misuse.QueryIntoNull(object), position)
	}
	software, requests, e := a.Queue(4, dapl.StreamSoftware), a.Queue(4, dapl.StreamCR), a.Endpoint()
	for _, refusal := range misuse.CreateIntoNull(a.IA, a.PZ, requests.EVD, e.EP, t.Qualifier()) {
		if refusal.Function == "dat_lmr_create" { // The providers count as in DAT 1.2, which had one argument fewer.
			stage.RefusedAs(t, "result of "+refusal.Function, refusal.Err, dapl.ErrInvalidParameter,
				dapl.SubInvalidArg7, dapl.SubInvalidArg8)
			continue
		}
		check("result of "+refusal.Function, refusal.Err, refusal.Position)
	}
	options := dapl.DefaultOpenOptions()
	options.AsyncQueueLength = -1
	check("length of an adapter's dispatcher", fixture.Err(dapl.OpenWith(t.Provider.Name, options)), 2)
	check("place for an adapter's dispatcher", misuse.OpenWithNullDispatcher(t.Provider.Name), 3)
	check("flags of a close", a.IA.CloseWith(0x70), 2)
	check("mask of an adapter", fixture.Err(a.IA.QueryMask(1<<62, 0)), 3)
	check("context", misuse.ConsumerContextIntoNull(a.PZ), 2)
	check("length of a dispatcher", fixture.Err(a.IA.CreateEVD(0, dapl.StreamSoftware, nil)), 2)
	check("new length of a dispatcher", software.Resize(a.Limits.MaxEVDQueueLength+1), 2)
	check("streams of a dispatcher", fixture.Err(a.IA.CreateEVD(4, dapl.StreamAsync|dapl.StreamDTO, nil)), 4)
	check("event to wait for", misuse.WaitIntoNull(software.EVD), 4)
	check("count of the other events", misuse.WaitWithNullCount(software.EVD), 5)
	_, _, err := software.WaitRaw(0, 0)
	check("threshold", err, 3)
	check("type of a region", fixture.Err(a.IA.CreateLMR(dapl.Region{Type: 0x70, PZ: a.PZ, Length: 8})), 2)
	check("event to dequeue", misuse.DequeueIntoNull(software.EVD), 2)
	check("event to post", misuse.PostNullEvent(software.EVD), 2)
	check("number of the event to post", misuse.PostEventNumber(software.EVD, dapl.EventCompletion), 2)
	check("dispatcher to post to", requests.PostSoftware(1), 1)
	check("flags of a public point", fixture.Err(a.IA.CreatePSP(t.Qualifier(), requests.EVD, 0x70)), 4)
	check("flags of any point", fixture.Err(a.IA.CreatePSPAny(requests.EVD, 0x70)), 4)
	check("address to connect to", misuse.Connect(e.EP, nil, 1, dapl.Forever, 0, nil), 2)
	check("timeout of a connect", e.Connect(a.Address, t.Qualifier(), 0, nil), 4)
	check("timeout of a duplicate", e.DupConnect(e.EP, 0, nil, dapl.QoSBestEffort), 3)
	check("parameters to modify", misuse.ModifyFromNull(e.EP), 3)
	check("field to modify", e.Modify(dapl.EPFieldEPState, dapl.EPParam{}), 2)
	p := stage.Request(a, nil)
	check("private data to accept with", misuse.Accept(p.CR, p.Server.EP, 4, nil), 4)
	p.Complete()
	if t.Provider.Kind != harness.CMA { // Its refusal destroys the request.
		p = stage.Request(a, nil)
		check("size of the private data", p.CR.Accept(p.Server.EP, stage.PrivateData(200)), 3)
		p.Complete()
	}
}

func namesTheState(t *suite.T) {
	a := fixture.Open(t)
	stage.InEach(a, stage.States(), func(e *fixture.Endpoint, state dapl.EPState) {
		var err error
		if state == dapl.StateUnconnected {
			err = e.Disconnect(dapl.Graceful)
		} else {
			err = e.Connect(a.Address, t.Qualifier(), dapl.Forever, nil)
		}
		stage.RefusedFor(t, "the call", err, state)
	})
}

package handle

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

// calls makes every call of one family on a handle, with other arguments that are valid.
type calls func(a *fixture.Adapter, h dapl.Handle) []error

func adapterCalls(a *fixture.Adapter, h dapl.Handle) []error {
	ia, b, requests := dapl.As[dapl.IA](h), a.Buffer(8), a.Queue(4, dapl.StreamCR)
	attr := a.EPAttr()
	e := a.Endpoint()
	return []error{
		fixture.Err(ia.Query()),
		fixture.Err(ia.CreatePZ()),
		fixture.Err(ia.CreateEVD(4, dapl.StreamDTO, nil)),
		fixture.Err(ia.CreateCNO(nil)),
		fixture.Err(ia.CreateEP(dapl.EPConfig{PZ: a.PZ, RecvEVD: e.Recv.EVD, RequestEVD: e.Request.EVD,
			ConnectEVD: e.Conn.EVD, Attr: &attr})),
		fixture.Err(ia.CreatePSP(a.T.Qualifier(), requests.EVD, dapl.PSPConsumer)),
		fixture.Err(ia.CreatePSPAny(requests.EVD, dapl.PSPConsumer)),
		fixture.Err(ia.CreateRSP(a.T.Qualifier(), e.EP, requests.EVD)),
		fixture.Err(ia.Register(a.PZ, b.Memory, b.Offset, 8, dapl.PrivAll)),
		fixture.Err(ia.CreateSRQ(a.PZ, dapl.SRQAttr{MaxRecvDTOs: 1, MaxRecvIOV: 1})),
		ia.SyncRDMARead(b.All()),
		ia.SyncRDMAWrite(b.All()),
		ia.Close(),
	}
}

func zoneCalls(_ *fixture.Adapter, h dapl.Handle) []error {
	pz := dapl.As[dapl.PZ](h)
	return []error{fixture.Err(pz.Query()), fixture.Err(pz.CreateRMR()), pz.Close()}
}

func dispatcherCalls(_ *fixture.Adapter, h dapl.Handle) []error {
	evd := dapl.As[dapl.EVD](h)
	_, _, waited := evd.WaitRaw(0, 1)
	return []error{
		waited, fixture.Err(evd.Dequeue()), fixture.Err(evd.Query()), evd.PostSoftware(1), evd.Resize(8), evd.ModifyCNO(nil),
		evd.Enable(), evd.Disable(), evd.SetUnwaitable(), evd.ClearUnwaitable(), evd.Close(),
	}
}

func cnoCalls(_ *fixture.Adapter, h dapl.Handle) []error {
	cno := dapl.As[dapl.CNO](h)
	return []error{fixture.Err(cno.WaitRaw(0)), fixture.Err(cno.Query()), cno.ModifyAgent(nil), cno.Close()}
}

func endpointCalls(a *fixture.Adapter, h dapl.Handle) []error {
	ep := dapl.As[dapl.EP](h)
	_, _, queried := ep.RecvQuery()
	return []error{
		queried,
		fixture.Err(ep.Query()),
		fixture.Err(ep.Status()),
		ep.Modify(dapl.EPFieldMaxRecvDTOs, dapl.EPParam{Attr: a.EPAttr()}),
		ep.SetWatermark(dapl.WatermarkInfinite, dapl.WatermarkInfinite),
		ep.Connect(a.Address, a.T.Qualifier(), dapl.Forever, nil),
		ep.DupConnect(ep, dapl.Forever, nil, dapl.QoSBestEffort),
		ep.Disconnect(dapl.Abrupt),
		ep.Reset(),
		ep.Close(),
	}
}

func transferCalls(a *fixture.Adapter, h dapl.Handle) []error {
	ep, b := dapl.As[dapl.EP](h), a.Buffer(8)
	results := []error{
		ep.PostSend(1, 0, b.All()),
		ep.PostRecv(1, 0, b.All()),
		ep.PostRDMAWrite(1, 0, b.AllRemote(), b.All()),
		ep.PostRDMARead(1, 0, b.AllRemote(), b.All()),
	}
	if !a.Offers(offer.Extensions) {
		return results
	}
	return append(results,
		ep.PostRDMAWriteImmed(1, 0, b.AllRemote(), 1, b.All()),
		ep.PostFetchAndAdd(1, 0, b.AllRemote(), 1, b.All()),
		ep.PostCmpAndSwap(1, 0, b.AllRemote(), 1, 2, b.All()),
		ep.PostSendUD(1, 0, dapl.AddressHandle{}, b.All()),
	)
}

func servicePointCalls(a *fixture.Adapter, h dapl.Handle) []error {
	psp, rsp, cr := dapl.As[dapl.PSP](h), dapl.As[dapl.RSP](h), dapl.As[dapl.CR](h)
	return []error{
		fixture.Err(psp.Query()), psp.Close(), fixture.Err(rsp.Query()), rsp.Close(),
		fixture.Err(cr.Query()), cr.Accept(a.Endpoint().EP, nil), cr.Reject(nil),
	}
}

func memoryCalls(a *fixture.Adapter, h dapl.Handle) []error {
	lmr, rmr, b := dapl.As[dapl.LMR](h), dapl.As[dapl.RMR](h), a.Buffer(8)
	return []error{
		fixture.Err(lmr.Query()), lmr.Close(), fixture.Err(rmr.Query()),
		fixture.Err(rmr.Bind(a.Endpoint().EP, 1, 0,
			dapl.Binding{LMR: b.LMR, Range: b.All(), Privileges: dapl.PrivRemoteRead})),
		rmr.Close(),
	}
}

func srqCalls(a *fixture.Adapter, h dapl.Handle) []error {
	srq := dapl.As[dapl.SRQ](h)
	return []error{fixture.Err(srq.Query()), srq.PostRecv(1, a.Buffer(8).All()), srq.Resize(8), srq.SetLowWatermark(1),
		srq.Close()}
}

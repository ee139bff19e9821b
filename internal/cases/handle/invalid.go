package handle

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{Name: "handle/null", Basis: suite.Header("dat_error.h"), Run: null,
			Rule: "Every function refuses DAT_HANDLE_NULL as the object that it acts on."},
		suite.Case{Name: "handle/not-an-adapter", Basis: suite.Header("dat_error.h"), Run: wrongType(adapterCalls),
			Rule: "The functions of an adapter refuse the handle of another type of object."},
		suite.Case{Name: "handle/not-a-zone", Basis: suite.Manual("dat_pz_free"), Run: notAZone,
			Rule: "The functions of a zone refuse the handle of another type of object."},
		suite.Case{Name: "handle/not-a-dispatcher", Basis: suite.Manual("dat_evd_free"), Run: wrongType(dispatcherCalls),
			Rule: "The functions of a dispatcher refuse the handle of another type of object."},
		suite.Case{Name: "handle/not-a-cno", Basis: suite.Manual("dat_cno_wait"), Run: wrongType(cnoCalls),
			Rule: "The functions of a CNO refuse the handle of another type of object."},
		suite.Case{Name: "handle/not-an-endpoint", Basis: suite.Header("dat_error.h"), Run: wrongType(endpointCalls),
			Rule: "The functions that manage an endpoint refuse the handle of another type of object."},
		suite.Case{Name: "handle/post-to-no-endpoint", Basis: suite.Header("dat_error.h"), Run: wrongType(transferCalls),
			Rule: "The functions that post transfers refuse the handle of another type of object."},
		suite.Case{Name: "handle/not-a-service-point", Basis: suite.Header("dat_error.h"), Run: wrongType(servicePointCalls),
			Rule: "The functions of service points and requests refuse the handle of another type of object."},
		suite.Case{Name: "handle/not-a-region", Basis: suite.Header("dat_error.h"), Run: wrongType(memoryCalls),
			Rule: "The functions of local and remote regions refuse the handle of another type of object."},
		suite.Case{Name: "handle/not-a-srq", Basis: suite.Manual("dat_srq_resize"), Run: wrongType(srqCalls),
			Rule: "The functions of a shared receive queue refuse the handle of another type of object."},
		suite.Case{Name: "handle/wrong-argument", Basis: suite.Header("dat_error.h"), Run: wrongArgument,
			Rule: "A function that is given further objects checks the type of each, " +
				"and a refusal holds on to none of the others."},
	)
}

func null(t *suite.T) {
	a := fixture.Open(t)
	for _, family := range []calls{adapterCalls, zoneCalls, dispatcherCalls, cnoCalls, endpointCalls, transferCalls,
		servicePointCalls, memoryCalls, srqCalls} {
		refuse(t, family(a, 0))
	}
	null := dapl.As[dapl.PZ](0)
	refuse(t, []error{null.SetConsumerContext(1), fixture.Err(null.ConsumerContext()), fixture.Err(null.HandleType())})
}

func notAZone(t *suite.T) {
	a := fixture.Open(t)
	q := a.Queue(4, dapl.StreamSoftware)
	refuse(t, zoneCalls(a, q.Handle()))
	t.Must(q.PostSoftware(1))
	q.Expect(dapl.EventSoftware)
}

func wrongArgument(t *suite.T) {
	a := fixture.Open(t)
	cno, q, b := a.CNO(), a.Queue(4, dapl.StreamDTO), a.Buffer(8)
	notZone, notQueue := dapl.As[dapl.PZ](cno.Handle()), dapl.As[dapl.EVD](cno.Handle())
	notCNO, attr := dapl.As[dapl.CNO](a.PZ.Handle()), a.EPAttr()
	good := dapl.EPConfig{PZ: a.PZ, RecvEVD: q.EVD, RequestEVD: q.EVD, ConnectEVD: a.Queue(4, dapl.StreamConnection).EVD,
		Attr: &attr}
	refuse(t, []error{
		fixture.Err(a.IA.CreateEVD(4, dapl.StreamDTO, notCNO)),
		q.ModifyCNO(notCNO),
		fixture.Err(a.IA.Register(notZone, b.Memory, b.Offset, 8, dapl.PrivAll)),
		fixture.Err(a.IA.CreateLMR(dapl.Region{Type: dapl.MemoryLMR, LMR: dapl.As[dapl.LMR](cno.Handle()), PZ: a.PZ})),
		fixture.Err(a.IA.CreateSRQ(notZone, dapl.SRQAttr{MaxRecvDTOs: 1, MaxRecvIOV: 1})),
		fixture.Err(a.IA.CreateEPWithSRQ(good, dapl.As[dapl.SRQ](cno.Handle()))),
		fixture.Err(a.IA.CreatePSP(t.Qualifier(), notQueue, dapl.PSPConsumer)),
		fixture.Err(a.IA.CreatePSPAny(notQueue, dapl.PSPConsumer)),
		fixture.Err(a.IA.CreateRSP(t.Qualifier(), dapl.As[dapl.EP](cno.Handle()), a.Queue(4, dapl.StreamCR).EVD)),
	})
}

// wrongType gives a zone's handle to the functions of another type, and checks that it is unharmed.
func wrongType(family calls) func(*suite.T) {
	return func(t *suite.T) {
		a := fixture.Open(t)
		refuse(t, family(a, a.PZ.Handle()))
		t.Step("use the zone")
		a.Buffer(8)
	}
}

func refuse(t *suite.T, results []error) {
	for i, err := range results {
		t.ErrorIs(fmt.Sprintf("call %d", i+1), err, dapl.ErrInvalidHandle)
	}
}

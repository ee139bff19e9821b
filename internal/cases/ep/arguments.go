package ep

import (
	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	suite.Register(
		suite.Case{Name: "ep/create-each-argument", Basis: suite.Manual("dat_ep_create"), Run: createEachArgument,
			Env: map[string]string{"DAPL_WR_MAX": "8"},
			Rule: "With or without a shared queue, each limit is allowed and each wrong argument is refused by name; " +
				"the defaults are usable and within the limits."},
		suite.Case{Name: "ep/modify-each-argument", Basis: suite.Manual("dat_ep_modify"), Run: modifyEachArgument,
			Env:  map[string]string{"DAPL_WR_MAX": "8"},
			Rule: "A value just beyond its limit, or a handle of the wrong type, is refused as the third argument."},
	)
}

// limited is an attribute that the adapter sets a limit to.
type limited struct {
	name  string
	field dapl.EPField
	raise func(*dapl.EPAttr)
}

var limitedAttributes = []limited{
	{"max_message_size", dapl.EPFieldMaxMessageSize, func(a *dapl.EPAttr) { a.MaxMessageSize++ }},
	{"max_recv_dtos", dapl.EPFieldMaxRecvDTOs, func(a *dapl.EPAttr) { a.MaxRecvDTOs++ }},
	{"max_request_dtos", dapl.EPFieldMaxRequestDTOs, func(a *dapl.EPAttr) { a.MaxRequestDTOs++ }},
	{"max_recv_iov", dapl.EPFieldMaxRecvIOV, func(a *dapl.EPAttr) { a.MaxRecvIOV++ }},
	{"max_request_iov", dapl.EPFieldMaxRequestIOV, func(a *dapl.EPAttr) { a.MaxRequestIOV++ }},
	{"max_rdma_size", 0, func(a *dapl.EPAttr) { a.MaxRDMASize++ }},
	{"max_rdma_read_in", 0, func(a *dapl.EPAttr) { a.MaxRDMAReadIn++ }},
	{"max_rdma_read_out", 0, func(a *dapl.EPAttr) { a.MaxRDMAReadOut++ }},
}

// fullest has every attribute at its limit.
func fullest(a *fixture.Adapter) dapl.EPAttr {
	attr, limits := a.EPAttr(), a.Limits
	attr.MaxRecvIOV, attr.MaxRequestIOV = limits.MaxIOVPerDTO, limits.MaxIOVPerDTO
	attr.MaxRDMAReadIOV, attr.MaxRDMAWriteIOV = limits.MaxIOVPerRDMARead, limits.MaxIOVPerRDMAWrite
	attr.MaxRDMAReadIn, attr.MaxRDMAReadOut = limits.MaxRDMAReadPerEPIn, limits.MaxRDMAReadPerEPOut
	return attr
}

func createEachArgument(t *suite.T) {
	a := fixture.Open(t)
	t.Step("dat_ep_create")
	tryArguments(a, a.IA.CreateEP, dapl.SubInvalidArg6)
	if a.Device().MaxSRQ > 0 {
		t.Step("dat_ep_create_with_srq")
		srq := a.SRQ(4)
		// The providers count the attributes' place as it is in dat_ep_create.
		tryArguments(a, func(c dapl.EPConfig) (*dapl.EP, error) { return a.IA.CreateEPWithSRQ(c, srq) },
			dapl.SubInvalidArg6, dapl.SubInvalidArg7)
	}
	t.Step("close")
	stage.CloseGracefully(a)
}

func tryArguments(a *fixture.Adapter, create func(dapl.EPConfig) (*dapl.EP, error), attributes ...error) {
	t, recv, request := a.T, a.Queue(8, dapl.StreamDTO), a.Queue(8, dapl.StreamDTO)
	events, wrong := a.Queue(8, dapl.StreamConnection), a.CNO().Handle()
	try := func(change func(*dapl.EPConfig)) (*dapl.EP, error) {
		attr := fullest(a)
		config := dapl.EPConfig{PZ: a.PZ, RecvEVD: recv.EVD, RequestEVD: request.EVD, ConnectEVD: events.EVD, Attr: &attr}
		change(&config)
		return create(config)
	}
	refused := func(what string, change func(*dapl.EPConfig), want dapl.ErrorType, subtypes ...error) {
		stage.RefusedAs(t, what, fixture.Err(try(change)), want, subtypes...)
	}
	for _, l := range limitedAttributes {
		refused(l.name, func(c *dapl.EPConfig) { l.raise(c.Attr) }, dapl.ErrInvalidParameter, attributes...)
	}
	for what, change := range map[string]func(*dapl.EPConfig){
		"receives with no dispatcher": func(c *dapl.EPConfig) { c.RecvEVD, c.Attr.MaxRecvDTOs = nil, 1 },
		"requests with no dispatcher": func(c *dapl.EPConfig) { c.RequestEVD, c.Attr.MaxRequestDTOs = nil, 1 },
		"no room for receives":        func(c *dapl.EPConfig) { c.Attr.MaxRecvDTOs = 0 },
		"no room for requests":        func(c *dapl.EPConfig) { c.Attr.MaxRequestDTOs = 0 },
		"receives with no segments":   func(c *dapl.EPConfig) { c.Attr.MaxRecvIOV = 0 },
		"suppressed receives":         func(c *dapl.EPConfig) { c.Attr.RecvCompletionFlags = dapl.CompletionSuppress },
	} {
		refused(what, change, dapl.ErrInvalidParameter, attributes...)
	}
	refused("requests with neither dispatcher nor segments", func(c *dapl.EPConfig) {
		c.RequestEVD, c.Attr.MaxRequestDTOs, c.Attr.MaxRequestIOV = nil, 1, 0
	}, dapl.ErrInvalidParameter, attributes...)
	refused("zone", func(c *dapl.EPConfig) { c.PZ = dapl.As[dapl.PZ](wrong) }, dapl.ErrInvalidHandle,
		dapl.SubInvalidHandlePZ)
	for _, evd := range []*dapl.EVD{dapl.As[dapl.EVD](wrong), a.Queue(8, dapl.StreamSoftware).EVD} {
		refused("receive dispatcher", func(c *dapl.EPConfig) { c.RecvEVD = evd }, dapl.ErrInvalidHandle,
			dapl.SubInvalidHandleEVDRecv)
		refused("request dispatcher", func(c *dapl.EPConfig) { c.RequestEVD = evd }, dapl.ErrInvalidHandle,
			dapl.SubInvalidHandleEVDRequest)
		refused("connection dispatcher", func(c *dapl.EPConfig) { c.ConnectEVD = evd }, dapl.ErrInvalidHandle,
			dapl.SubInvalidHandleEVDConn)
	}

	made := func(change func(*dapl.EPConfig)) dapl.EPAttr {
		ep := fixture.Get(try(change))(t)
		param := fixture.Get(ep.Query())(t)
		suite.Equal(t, "ep_state", dapl.StateUnconnected, param.State)
		fixture.Same(t, "ia_handle", a.IA.Handle(), param.IA)
		fixture.Same(t, "local_ia_address", a.Address, param.LocalAddress)
		t.ErrorIs("freeing its connection dispatcher", events.Close(), dapl.ErrInvalidState)
		t.Must(ep.Close())
		return param.Attr
	}
	made(func(*dapl.EPConfig) {})
	made(func(c *dapl.EPConfig) {
		c.Attr.MaxRecvDTOs, c.Attr.MaxRequestDTOs, c.Attr.MaxRecvIOV, c.Attr.MaxRequestIOV = 1, 1, 1, 1
	})
	made(func(c *dapl.EPConfig) { c.PZ = nil })
	made(func(c *dapl.EPConfig) { c.RecvEVD, c.Attr.MaxRecvDTOs = nil, 0 })
	made(func(c *dapl.EPConfig) {
		c.RequestEVD, c.Attr.MaxRequestDTOs = nil, 0
		if shared := len(attributes) > 1; !shared { // The providers' two functions differ in what they want here.
			c.Attr.MaxRequestIOV = 0
		}
	})
	usable(a, made(func(c *dapl.EPConfig) { c.Attr = nil }))
	bare := made(func(c *dapl.EPConfig) { c.RecvEVD, c.RequestEVD, c.Attr = nil, nil, nil })
	suite.Equal(t, "default max_recv_dtos with no dispatcher", 0, bare.MaxRecvDTOs)
	suite.Equal(t, "default max_request_dtos with no dispatcher", 0, bare.MaxRequestDTOs)
}

// usable checks default attributes.
func usable(a *fixture.Adapter, attr dapl.EPAttr) {
	within := func(name string, value, limit int) {
		suite.Equal(a.T, "default "+name+" is positive and within the limit", true, value > 0 && value <= limit)
	}
	most := fullest(a)
	within("max_message_size", int(attr.MaxMessageSize), int(most.MaxMessageSize))
	within("max_rdma_size", int(attr.MaxRDMASize), int(most.MaxRDMASize))
	within("max_recv_dtos", attr.MaxRecvDTOs, most.MaxRecvDTOs)
	within("max_request_dtos", attr.MaxRequestDTOs, most.MaxRequestDTOs)
	within("max_recv_iov", attr.MaxRecvIOV, most.MaxRecvIOV)
	within("max_request_iov", attr.MaxRequestIOV, most.MaxRequestIOV)
	within("max_rdma_read_in", attr.MaxRDMAReadIn, most.MaxRDMAReadIn)
	within("max_rdma_read_out", attr.MaxRDMAReadOut, most.MaxRDMAReadOut)
	suite.Equal(a.T, "default service_type", dapl.ServiceRC, attr.Service)
	suite.Equal(a.T, "default qos", dapl.QoSBestEffort, attr.QoS)
}

func modifyEachArgument(t *suite.T) {
	a := fixture.Open(t)
	e, wrong := a.Endpoint(), a.CNO().Handle()
	refused := func(what string, field dapl.EPField, change func(*dapl.EPParam)) {
		param := dapl.EPParam{RecvEVD: e.Recv.Handle(), RequestEVD: e.Request.Handle(), Attr: fullest(a)}
		change(&param)
		// A valid field beside it must not make up for it.
		err := e.Modify(field|dapl.EPFieldRequestCompletionFlags, param)
		if t.ErrorIs(what, err, dapl.ErrInvalidParameter, dapl.ErrInvalidHandle) {
			t.ErrorIs(what, err, dapl.SubInvalidArg3, dapl.SubNone)
		}
		if field == dapl.EPFieldPZ && t.Provider.Kind != harness.Unknown { // With none, it was verbs that refused.
			t.ErrorIs(what, err, dapl.SubInvalidArg3)
		}
	}
	for _, l := range limitedAttributes {
		if l.field != 0 {
			refused(l.name, l.field, func(p *dapl.EPParam) { l.raise(&p.Attr) })
		}
	}
	refused("max_rdma_write_iov", dapl.EPFieldMaxRDMAWriteIOV, func(p *dapl.EPParam) { p.Attr.MaxRDMAWriteIOV++ })
	refused("max_rdma_read_iov", dapl.EPFieldMaxRDMAReadIOV, func(p *dapl.EPParam) {
		p.Attr.MaxRDMAReadIOV = a.Limits.MaxIOVPerDTO + 1
	})
	refused("service_type", dapl.EPFieldServiceType, func(p *dapl.EPParam) { p.Attr.Service = 0x7fff })
	refused("zone", dapl.EPFieldPZ, func(p *dapl.EPParam) { p.PZ = wrong })
	refused("receive dispatcher", dapl.EPFieldRecvEVD, func(p *dapl.EPParam) { p.RecvEVD = e.Conn.Handle() })
	refused("request dispatcher", dapl.EPFieldRequestEVD, func(p *dapl.EPParam) { p.RequestEVD = wrong })
	refused("connection dispatcher", dapl.EPFieldConnectEVD, func(p *dapl.EPParam) { p.ConnectEVD = wrong })
	refused("suppressed receives", dapl.EPFieldRecvCompletionFlags,
		func(p *dapl.EPParam) { p.Attr.RecvCompletionFlags = dapl.CompletionSuppress })
	refused("a receive with no dispatcher", dapl.EPFieldRecvEVD|dapl.EPFieldMaxRecvDTOs,
		func(p *dapl.EPParam) { p.RecvEVD, p.Attr.MaxRecvDTOs = 0, 1 })
	refused("a request with no dispatcher", dapl.EPFieldRequestEVD|dapl.EPFieldMaxRequestDTOs,
		func(p *dapl.EPParam) { p.RequestEVD, p.Attr.MaxRequestDTOs = 0, 1 })
	t.Step("afterwards")
	stage.JoinAndPing(a.Listen(), e, a.Endpoint())
}

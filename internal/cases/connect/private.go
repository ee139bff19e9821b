package connect

import (
	"math"
	"slices"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/internal/suite/fixture/stage"
)

func init() {
	basis := suite.Manual("dat_ep_connect")
	suite.Register(
		suite.Case{Name: "connect/private-data", Basis: basis, Run: privateData,
			Rule: "A request's private data of every legal length is copied during the call, " +
				"and arrives with its size or padded with zeros."},
		suite.Case{Name: "connect/private-data-over-limit", Basis: basis, Run: privateDataOverLimit,
			Rule: "One byte more than max_private_data_size is an invalid parameter."},
		suite.Case{Name: "connect/private-data-negative-size", Basis: suite.Robustness, Run: privateDataNegativeSize,
			Rule: "A negative size of private data is an invalid parameter."},
		suite.Case{Name: "connect/private-data-null", Basis: suite.Robustness, Run: privateDataNull,
			Rule: "A size without private data is an invalid parameter."},
		suite.Case{Name: "connect/private-data-past-inline", Basis: suite.Robustness, Run: privateDataPastInline,
			Env:  map[string]string{"DAPL_MAX_INLINE": "148"}, // The size of ucm's header.
			Rule: "Private data arrives when it takes a request past the inline limit."},
	)
}

func privateData(t *suite.T) {
	exact := slices.Contains(stage.OnlyUnpadded().Kinds, t.Provider.Kind)
	stage.EachLength(fixture.Open(t), func(l *fixture.Listener, client, _ *fixture.Endpoint, n int) {
		lent := stage.PrivateData(n)
		client.Dial(l.Target, lent)
		clear(lent)
		cr := l.Request()
		param := fixture.Get(cr.Query())(t)
		want := stage.PrivateData(n)
		if !exact {
			want = append(want, make([]byte, max(len(param.PrivateData)-n, 0))...)
		}
		fixture.Same(t, "private_data_size", len(want), param.PrivateDataSize)
		fixture.SameBytes(t, "private data", want, param.PrivateData)
		stage.Reject(cr, client)
	})
}

// invalidData ends with the call, since a provider that takes the data may be unfit for another request.
func invalidData(a *fixture.Adapter, size int, data []byte) {
	t, listener, client := a.T, a.Listen(), a.Endpoint()

	t.Step("connect")
	err := dapl.Misuse{}.Connect(client.EP, &a.Address, listener.Target.Qualifier, dapl.Forever, size, data)
	if stage.IsInvalid(t, err); err != nil {
		stage.JoinAndPing(listener, client, a.Endpoint())
	} else if fixture.Idle(t); client.State() == dapl.StateDisconnected {
		client.Expect(dapl.EventBroken, dapl.EventNonPeerRejected)
	} else {
		listener.Requests.Empty("a request")
		client.InState("the state", dapl.StateDisconnected)
		// ucm's thread spins, so nothing but the time tells that its close will not return.
		t.Returns("dat_ia_close", 500*time.Millisecond, func() { t.Must(a.IA.Close()) })
		return
	}
	listener.Requests.Empty("a request")
}

func privateDataOverLimit(t *suite.T) {
	a := fixture.Open(t)
	size := a.Provider.MaxPrivateDataSize + 1
	invalidData(a, size, stage.PrivateData(size))
}

func privateDataNegativeSize(t *suite.T) {
	invalidData(fixture.Open(t), math.MinInt32, stage.PrivateData(8))
}

func privateDataNull(t *suite.T) { invalidData(fixture.Open(t), 8, nil) }

func privateDataPastInline(t *suite.T) {
	a := fixture.Open(t)
	if a.IsIWARP() {
		t.Skipf("an iWARP device may have no room for so much inline data")
	}
	t.Step("connect")
	stage.ConnectsWith(a, stage.PrivateData(a.Provider.MaxPrivateDataSize))
}

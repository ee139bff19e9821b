package fault

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestParseWire(t *testing.T) {
	for spec, want := range map[string]Wire{
		"drop:rtu:1":                 {Action: Drop, Message: RTU, When: Nth(1)},
		" DROP : Cm ":                {Action: Drop, Message: CM},
		"drop:any:all":               {Action: Drop, Message: Any},
		"dup:req:2-4:to=0":           {Action: Duplicate, Message: REQ, When: When{First: 2, Last: 4}, To: OnlyRank(0)},
		"delay:rep:3-:for=5ms":       {Action: Delay, Message: REP, When: When{First: 3}, For: 5 * time.Millisecond},
		"reorder:data:2.5%:from=1":   {Action: Reorder, Message: Data, When: When{Percent: 2.5}, From: OnlyRank(1)},
		"error:data:status=rem_op":   {Action: ErrorCompletion, Message: Data, Status: "rem_op"},
		"port-down:dreq:1:for=1s":    {Action: PortDown, Message: DREQ, When: Nth(1), For: time.Second},
		"partition:drep:from=0:to=2": {Action: Partition, Message: DREP, From: OnlyRank(0), To: OnlyRank(2)},
		"no-errno":                   {Action: NoErrno},

		"error:data:status=IBV_WC_RETRY_EXC_ERR": {Action: ErrorCompletion, Message: Data, Status: "retry_exc"},
	} {
		plan, err := Parse(spec)
		require.NoError(t, err, spec)
		assert.Equal(t, Plan{Wire: []Wire{want}}, plan, spec)
	}
}

func TestParseList(t *testing.T) {
	plan, err := Parse("fail:ibv_create_qp:2, drop:rej, fail:alloc:5:no-errno")
	require.NoError(t, err)
	assert.Equal(t, Plan{
		Wire:  []Wire{{Action: Drop, Message: REJ}},
		Calls: []Call{{Function: "ibv_create_qp", Nth: 2}, {Function: Alloc, Nth: 5, KeepErrno: true}},
	}, plan)

	plan, err = Parse(" ")
	require.NoError(t, err)
	assert.True(t, plan.Empty())
}

func TestParseErrorsGiveThePosition(t *testing.T) {
	for _, c := range []struct {
		spec     string
		position int
		problem  string
	}{
		{"dorp:rtu", 1, `unknown action "dorp"`},
		{"drop", 5, "needs a message"},
		{"drop:rtu,", 10, `unknown action ""`},
		{"drop:rtu:1,\u00a0drop:mra", 18, `unknown message "mra"`},
		{"drop:rtu:0", 10, "picks no match"},
		{"drop:rtu:4-2", 10, "picks no match"},
		{"drop:rtu:101%", 10, "picks no match"},
		{"drop:rtu:NaN%", 10, "picks no match"},
		{"drop:rtu:4294967296", 10, "picks no match"},
		{"drop:rtu:1:2", 12, "not an option of drop"},
		{"drop:rtu:for=1s", 10, "not an option of drop"},
		{"drop:rtu:to=1:to=2", 15, "given twice"},
		{"drop:rtu:from=-1", 15, "not a rank"},
		{"delay:rtu:for=5", 15, "not a duration"},
		{"error:data:status=", 19, "unknown status"},
		{"fail:alloc", 11, "fail:FUNCTION:N"},
		{"fail::1", 6, "not a function name"},
		{"fail:alloc:0", 12, "not a call number"},
		{"fail:alloc:1:twice", 14, "only no-errno"},
	} {
		_, err := Parse(c.spec)
		var syntax *SyntaxError
		require.ErrorAs(t, err, &syntax, c.spec)
		assert.Equal(t, c.position, syntax.Position, c.spec)
		assert.Contains(t, syntax.Problem, c.problem, c.spec)
	}
}

func TestValidateRefusesWhatParseWould(t *testing.T) {
	assert.NoError(t, Wire{Action: Drop, Message: RTU}.Validate())
	assert.Error(t, Wire{}.Validate())
	assert.Error(t, Wire{Action: Drop}.Validate())
	assert.Error(t, Wire{Action: Drop, Message: RTU, For: time.Second}.Validate())
}

func TestStringRoundTrips(t *testing.T) {
	rank := rapid.SampledFrom([]Rank{{}, OnlyRank(0), OnlyRank(159)})
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.IntRange(1, 1<<30).Draw(t, "first")
		wire := Wire{Action: rapid.SampledFrom(actions).Draw(t, "action"), From: rank.Draw(t, "from")}
		wire.When = rapid.SampledFrom([]When{
			{}, Nth(first), {First: first}, {First: first, Last: first + 7},
			{Percent: rapid.Float64Range(minPercent, 100).Draw(t, "percent")},
		}).Draw(t, "when")
		if wire.Action != NoErrno {
			wire.Message, wire.To = rapid.SampledFrom(messages).Draw(t, "message"), rank.Draw(t, "to")
		}
		switch wire.Action {
		case ErrorCompletion:
			wire.Status = rapid.SampledFrom(Statuses()).Draw(t, "status")
		case Delay, Reorder, PortDown, Partition:
			wire.For = time.Duration(rapid.Int64Range(0, int64(maxDuration)).Draw(t, "for"))
		}
		plan := Plan{Wire: []Wire{wire}, Calls: []Call{{Alloc, first, rapid.Bool().Draw(t, "errno")}}}
		again, err := Parse(plan.String())
		require.NoError(t, err)
		require.Equal(t, plan, again)
	})
}

func FuzzParse(f *testing.F) {
	f.Add("drop:rtu:1,delay:data:10%:from=1:for=5ms,fail:alloc:3")
	f.Add("error:\xff:status==")
	f.Fuzz(func(t *testing.T, spec string) {
		plan, err := Parse(spec)
		if err != nil {
			return
		}
		again, err := Parse(plan.String())
		require.NoError(t, err)
		require.Equal(t, plan, again)
	})
}

package cmtrace

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/result"
)

// datagram is an RC message from port 0x010002 to port 0x0304.
func datagram(op Op, retries byte, private int) softib.Datagram {
	data := make([]byte, 148+private)
	copy(data, []byte{0, 9, 0, byte(op), 0, 2, 3, 4})
	data[17], data[29], data[31], data[63] = 60, 1, retries, 2
	return softib.Datagram{Time: 1500 * time.Microsecond, From: 1, Data: data}
}

func TestResults(t *testing.T) {
	assert.Equal(t, []result.Message{
		{Seconds: 0.0015, From: 1, Name: "REQ", Detail: "RC port 65538 to 772, 5 B private, retry 2"},
		{Seconds: 0.0015, From: 1, Name: "RTU", Detail: "port 65538 to 772"},
		{Seconds: 0.0015, From: 1, Name: "REJ", Detail: "port 65538 to 772, by the provider"},
		{Seconds: 0.0015, From: 1, Name: "op 9", Detail: "port 65538 to 772"},
		{Name: "op 0", Detail: "only 3 bytes"},
	}, Results([]softib.Datagram{
		datagram(REQ, 2, 5), datagram(RTU, 0, 0), datagram(ProviderREJ, 0, 0), datagram(9, 0, 0), {Data: []byte{0, 9, 0}},
	}))
}

func TestFateSaysWhetherTheMessageArrived(t *testing.T) {
	wire := func(action fault.Action) *fault.Wire {
		return &fault.Wire{Action: action, Message: fault.RTU, When: fault.Nth(1)}
	}
	for want, datagram := range map[string]softib.Datagram{
		"drop:rtu:1":               {Fault: wire(fault.Drop)},
		"duplicate:rtu:1":          {Fault: wire(fault.Duplicate)},
		"dropped: error:rtu:1":     {Fault: wire(fault.ErrorCompletion)},
		"dropped: partition:rtu:1": {Fault: wire(fault.Partition), Lost: softib.Outage},
		"dropped: no route":        {Lost: softib.NoRoute},
	} {
		assert.Equal(t, want, Message{Datagram: datagram}.fate())
	}
}

func ladder(t *testing.T, messages ...result.Message) string {
	t.Helper()
	var text strings.Builder
	require.NoError(t, WriteLadder(&text, messages))
	return text.String()
}

func TestLadder(t *testing.T) {
	assert.Equal(t, `        ms  nobody          rank 0          rank 1
     0.000  |               |<---- REQ -----|            first
     1.500  |               |----- REP ----x|            second  [drop:rep:1]
     0.000  |               |               |<- DREQ -'
     0.000  |x------------ REQ -------------|              [dropped: no route]
`, ladder(t,
		result.Message{From: 1, Name: "REQ", Detail: "first"},
		result.Message{Seconds: 0.0015, To: 1, Name: "REP", Detail: "second", Fault: "drop:rep:1"},
		result.Message{From: 1, To: 1, Name: "DREQ"},
		result.Message{From: 1, To: result.NoRank, Name: "REQ", Fault: "dropped: no route"},
	))
}

func TestLadderOfALargeJobStaysNarrow(t *testing.T) {
	var messages []result.Message
	for rank := range 100 {
		messages = append(messages, result.Message{From: rank + 1, To: rank, Name: "REQ"})
	}
	assert.Contains(t, ladder(t, messages...), "     0.000  rank 100 ----- REQ ----> rank 99\n")
}

func TestEmptyLadderSaysWhy(t *testing.T) { assert.Contains(t, ladder(t), "only ucm") }

func TestEachVersionIsReadInItsOwnWay(t *testing.T) {
	for version, want := range map[byte][2]string{
		5:  {"v5?", "unknown protocol version 5, 148 bytes"},
		6:  {"REQ", "RC port 2 to 772, protocol version 6"},
		7:  {"REQ", "RC port 2 to 772, protocol version 7"},
		8:  {"REQ", "RC port 65538 to 772, retry 2, protocol version 8"},
		10: {"v10?", "unknown protocol version 10, 148 bytes"},
	} {
		request := datagram(REQ, 2, 0)
		request.Data[1] = version
		got := Results([]softib.Datagram{request})[0]
		assert.Equal(t, want, [2]string{got.Name, got.Detail})
	}
}

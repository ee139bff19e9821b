package ud

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/ucm"
)

func TestADatagramProvesItsPath(t *testing.T) {
	options := Options{Endpoints: 4, Multi: true}
	datagram := func(l label) []byte {
		payload, err := binary.Append(nil, binary.BigEndian, l)
		require.NoError(t, err)
		payload = append(payload, make([]byte, 20)...)
		l.pattern().Fill(payload[labelSize:])
		return payload
	}
	verify := func(payload []byte, reached uint32) error {
		return options.verify(payload, ucm.Client, reached, []bool{true, false, false, false})
	}
	good := datagram(options.label(ucm.Client, 2))
	assert.NoError(t, verify(good, 2))
	assert.ErrorContains(t, verify(good, 3), "from the client's endpoint 2 to endpoint 2 reached endpoint 3")
	assert.ErrorContains(t, verify(datagram(options.label(ucm.Client, 0)), 0), "came twice")
	assert.ErrorContains(t, verify(datagram(options.label(ucm.Server, 2)), 2), "did not send")
	assert.ErrorContains(t, verify(datagram(options.label(ucm.Client, 4)), 4), "did not send")
	good[len(good)-1]++
	assert.ErrorContains(t, verify(good, 2), "is corrupt: byte 19 of 20")
}

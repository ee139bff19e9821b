package ucm

import (
	"bytes"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	ucmMessage = Message{Address: Address{LID: 1, QPN: 0x12, Scope: 4}, Provider: "ucm"}
	scmMessage = Message{Address: Address{IP: netip.MustParseAddr("127.0.0.1")}, Provider: "scm"}
)

// What the C tool sent for those two.
const (
	ucmText = "0100:12000000:00000004:00000000:ucm"
	scmText = "0000:00000000:00000000:0100007f:scm"
)

func padded(text string) []byte {
	return append([]byte(text), make([]byte, MessageSize-len(text))...)
}

func TestMessagesMatchTheCTool(t *testing.T) {
	for text, message := range map[string]Message{ucmText: ucmMessage, scmText: scmMessage} {
		raw, err := message.Encode(Server)
		require.NoError(t, err)
		assert.Equal(t, padded(text), raw)

		withGarbage := append([]byte(text+"\x00"), bytes.Repeat([]byte{0xa5}, MessageSize-len(text)-1)...)
		decoded, err := Decode(withGarbage, Server)
		require.NoError(t, err)
		assert.Equal(t, message, decoded)
	}
}

func TestAnEchoedMarkerIsNotTheClients(t *testing.T) {
	sent := Message{Address: ucmMessage.Address, Provider: "two words" + strings.Repeat("n", 200), Version: Version}
	raw, err := sent.Encode(Server)
	require.NoError(t, err)

	fromServer, err := Decode(raw, Server)
	require.NoError(t, err)
	assert.Equal(t, Version, fromServer.Version)
	assert.Equal(t, "two_words"+strings.Repeat("n", MaxName-9), fromServer.Provider)

	echoed, err := Decode(raw, Client)
	require.NoError(t, err)
	assert.Zero(t, echoed.Version)
}

func TestBadMessages(t *testing.T) {
	for _, c := range []struct {
		raw  []byte
		kind error
		says string
	}{
		{[]byte(ucmText), ErrShort, "35 of 128"},
		{append(padded(ucmText), 0), ErrOversized, "more than 128"},
		{padded("SSH-2.0\x1b[2J"), ErrGarbled, `"SSH-2.0\x1b[2J"`},
		{padded("+100:12000000:00000004:00000000:ucm"), ErrGarbled, "LID field"},
		{padded("0100:120000000:00000004:00000000:ucm"), ErrGarbled, "QPN field"},
		{padded("0100:12000000:00000004:00000000:"), ErrGarbled, "name has 0 bytes"},
		{[]byte(ucmText + strings.Repeat("n", MessageSize-len(ucmText))), ErrGarbled, "name has 96 bytes"},
		{padded("0000:12000000:00000004:00000000:ucm"), ErrGarbled, "neither an IPv4 address nor"},
		{padded("00c0:12000000:00000004:00000000:ucm"), ErrGarbled, "0xc000 is not a unicast LID"},
		{padded("0100:00000001:00000004:00000000:ucm"), ErrGarbled, "more than 24 bits"},
	} {
		_, err := Decode(c.raw, Server)
		assert.ErrorIs(t, err, c.kind)
		assert.ErrorContains(t, err, c.says)
	}
}

func FuzzDecode(f *testing.F) {
	marked, err := Message{Address: ucmMessage.Address, Provider: "a:b", Version: Version}.Encode(Client)
	require.NoError(f, err)
	for _, seed := range [][]byte{padded(ucmText), padded(scmText), marked, padded("::::"), nil} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		message, err := Decode(raw, Client)
		if err != nil {
			require.Regexp(t, `^[ -~]+$`, err.Error())
			return
		}
		require.Regexp(t, `^[!-~]{1,63}$`, message.Provider)
		encoded, err := message.Encode(Client)
		require.NoError(t, err)
		again, err := Decode(encoded, Client)
		require.NoError(t, err)
		require.Equal(t, message, again)
	})
}

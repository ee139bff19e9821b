package known

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAWildcardStaysInItsPart(t *testing.T) {
	assert.True(t, Pattern("send * bytes: status: DAT_*_ERR").Matches("send 64 bytes: status: DAT_LENGTH_ERR"))
	assert.False(t, Pattern("send: status: *").Matches("send: status: ok: then a crash"))
	assert.False(t, Pattern("send: status: *").Matches("resend: status: 1"))
	assert.False(t, Pattern("send: ab*ba").Matches("send: aba"))
	for _, text := range []string{"a*b", `a\*b`, `**\`, `a\`} {
		assert.True(t, exactly(text).Matches(text), text)
		assert.False(t, exactly(text).wild(), text)
	}
}

func TestWidePatternsAreRefused(t *testing.T) {
	for _, p := range []Pattern{
		"", "*", "*: *", "send: *", "send: *: *", "*: crash: *", "s*: st*: DAT_*",
		"*: crash: SIGSEGV in *", "free: at 0x7f0123456789",
	} {
		assert.Error(t, p.checkSignature(), p)
	}
	for _, p := range []Pattern{"leak", "send: status: *", "send * bytes: status: 5", "*: crash: SIGSEGV in ucm_log"} {
		assert.NoError(t, p.checkSignature(), p)
	}
	for _, p := range []Pattern{"", "*", "ud/*", "*/free", "ud/a*"} {
		assert.Error(t, p.checkCase(), p)
	}
}

package launch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALongOutputKeepsBothEnds(t *testing.T) {
	var c capture
	for _, part := range []string{"first\n", strings.Repeat("x", 5*keptOutput), "last\n"} {
		_, _ = c.Write([]byte(part))
	}
	kept := c.finish()
	assert.True(t, strings.HasPrefix(kept, "first\n") && strings.HasSuffix(kept, "last\n"))
	assert.Contains(t, kept, "[98315 bytes left out]")
}

func TestLiveOutputComesInWholeLines(t *testing.T) {
	var live strings.Builder
	c := capture{live: &live}
	_, _ = c.Write([]byte("one\ntw"))
	assert.Equal(t, "one\n", live.String())
	_, _ = c.Write([]byte("o"))
	assert.Equal(t, "one\ntwo", c.finish())
	assert.Equal(t, "one\ntwo", live.String())
}

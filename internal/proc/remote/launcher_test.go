package remote

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLauncherCommands(t *testing.T) {
	for prefix, want := range map[string][]string{
		"ssh":                      {"ssh", "-T", "-o", "BatchMode=yes", "--", "n1", "sh"},
		"/bin/ssh -F 'my config'":  {"/bin/ssh", "-F", "my config", "-T", "-o", "BatchMode=yes", "--", "n1", "sh"},
		"srun -p ib":               {"srun", "-p", "ib", "--nodes=1", "--ntasks=1", "--nodelist=n1", "sh"},
		"rsh":                      {"rsh", "n1", "sh"},
		"ip netns exec lab-{host}": {"ip", "netns", "exec", "lab-n1", "sh"},
	} {
		words, err := Launcher{Prefix: prefix}.command("n1")
		require.NoError(t, err)
		assert.Equal(t, want, words)
	}
	for _, prefix := range []string{"", "ssh 'open"} {
		_, err := Launcher{Prefix: prefix}.command("n1")
		assert.ErrorContains(t, err, "--launcher")
	}
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func TestArmourCarriesAnyBytesPastOtherLines(t *testing.T) {
	data := strings.Repeat("\x00\n\r\xff~", 1000)
	var wire strings.Builder
	_, err := newArmour(strings.NewReader(""), nopCloser{&wire}).Write([]byte(data))
	require.NoError(t, err)
	noisy := "Welcome\n" + strings.ReplaceAll(wire.String(), "\n", "\nmessage of the day\n0: ")
	got, err := io.ReadAll(newArmour(strings.NewReader(noisy), nopCloser{}))
	require.NoError(t, err)
	assert.Equal(t, data, string(got))
}

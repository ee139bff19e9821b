package report

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func saying(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func content(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestAFailedWriteKeepsTheEarlierFile(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, WriteFile("run.json", saying("earlier")))
	breaksOff := func(w io.Writer) error { return errors.Join(saying("half")(w), io.ErrUnexpectedEOF) }
	assert.Error(t, WriteFile("run.json", breaksOff))

	// A limit on file size fails a write part of the way through, as a full disk does.
	var limit unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: probeSize - 1, Max: limit.Max}))
	early, late := Writable("run.json"), WriteFile("run.json", saying(strings.Repeat("x", probeSize)))
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit))
	assert.EqualError(t, early, "cannot write run.json: file too large")
	assert.EqualError(t, late, "cannot write run.json: file too large")

	assert.Equal(t, "earlier", content(t, "run.json"))
	left, err := os.ReadDir(".")
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

func TestLinksAndPermissionsSurvive(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Mkdir("runs", 0o700))
	require.NoError(t, os.Symlink("today.json", "runs/latest.json"))
	require.NoError(t, WriteFile("runs/latest.json", saying("one")))
	require.NoError(t, os.Chmod("runs/today.json", 0o640))
	require.NoError(t, WriteFile("runs/latest.json", saying("two")))
	assert.Equal(t, "two", content(t, "runs/today.json"))
	info, err := os.Stat("runs/today.json")
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o640), info.Mode())
	assert.ErrorContains(t, claimed(t, "runs/latest.json").Claim(HTML, "./runs/today.json"), "two reports")
}

func TestStreamsAreWrittenInPlace(t *testing.T) {
	t.Chdir(t.TempDir())
	log, err := os.Create("log")
	require.NoError(t, err)
	require.NoError(t, saying("before ")(log))
	require.NoError(t, WriteFile(fmt.Sprint("/dev/fd/", log.Fd()), saying("report")))
	require.NoError(t, saying(" after")(log))
	require.NoError(t, log.Close())
	assert.Equal(t, "before report after", content(t, "log"))

	require.NoError(t, unix.Mkfifo("pipe", 0o600))
	require.NoError(t, Writable("pipe"), "the check does not wait for a reader")
	written := make(chan error)
	go func() { written <- WriteFile("pipe", saying("report")) }()
	assert.Equal(t, "report", content(t, "pipe"))
	assert.NoError(t, <-written)

	assert.True(t, claimed(t, "-").UsesStdout())
	assert.True(t, claimed(t, "/dev/stdout").UsesStdout())
	assert.False(t, claimed(t, "/dev/stderr").UsesStdout())
	assert.ErrorContains(t, claimed(t, "-").Claim(JUnit, "/dev/stdout"), "two reports")
	assert.NoError(t, claimed(t, os.DevNull).Claim(JUnit, os.DevNull))
}

func TestBadPathsAreFoundEarly(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.Symlink("loop", "loop"))
	for path, want := range map[string]string{
		"absent/run.json": "does not exist",
		"absent/":         "does not exist",
		".":               "is a directory",
		"loop":            "too many levels",
		"/dev/full":       "no space left",
		"/dev/fd/999":     "bad file descriptor",
	} {
		assert.ErrorContains(t, claimed(t, os.DevNull).Claim(HTML, path), want, path)
	}
}

package report

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/internal/result"
)

// claimed returns files with a JSON report at path.
func claimed(t *testing.T, path string) *Files {
	files := &Files{Empty: func(cause error) Views { return ViewsOf(&caseRun{Partial: true, Stopped: cause.Error()}) }}
	require.NoError(t, files.Claim(JSON, path))
	return files
}

func passing() Views {
	return ViewsOf(&caseRun{Results: []result.Case{{Provider: "p", Case: "a/b", Verdict: result.Pass}}})
}

func TestAReportTellsOfEachStageOfItsRun(t *testing.T) {
	t.Chdir(t.TempDir())
	files := claimed(t, "run.json")
	assert.Contains(t, content(t, "run.json"), "has not finished")
	require.NoError(t, files.Write(passing()))
	assert.NotContains(t, content(t, "run.json"), "partial")
	require.NoError(t, files.Close(errors.New("too late"), false))
	assert.Regexp(t, `(?s)"stopped": "too late".*"verdict": "pass"`, content(t, "run.json"))
}

func TestAReportThatIsLostTurnsTheOthersRed(t *testing.T) {
	t.Chdir(t.TempDir())
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	files := claimed(t, fmt.Sprint("/dev/fd/", writer.Fd()))
	require.NoError(t, errors.Join(files.Claim(JUnit, "run.xml"), files.Write(passing()), reader.Close()))
	assert.ErrorContains(t, files.Close(nil, true), "broken pipe")
	assert.Regexp(t, `<error message="cannot write .*broken pipe"`, content(t, "run.xml"))
	require.NoError(t, writer.Close())
}

func TestAFullDiskKeepsNoEarlierReport(t *testing.T) {
	t.Chdir(t.TempDir())
	files := claimed(t, os.DevNull)
	require.NoError(t, WriteFile("run.xml", saying(strings.Repeat("green", 100))))
	files.Empty = func(error) Views { return Views{JUnit: saying(strings.Repeat("x", probeSize))} }
	var limit unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: probeSize - 1, Max: limit.Max}))
	err := files.Claim(JUnit, "run.xml")
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit))
	assert.ErrorContains(t, err, "file too large")
	assert.NotContains(t, content(t, "run.xml"), "green")
}

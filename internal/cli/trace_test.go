package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

// lostRTU is the ladder of a connection between two processes whose first RTU is lost.
const lostRTU = `(?s)REQ .*RC port.*REP .*RTU .*\[drop:rtu:1\].*REP .*retry 1.*RTU .*DREQ `

func TestPairTrace(t *testing.T) {
	t.Setenv("DAPL_UCM_RTU_TIME", "50")
	ran := testenv.Dtestx(t, "pair", "--trace", "--fault", "drop:rtu:1")
	assert.Equal(t, 0, ran.Status, ran.Stderr)
	assert.Regexp(t, lostRTU, ran.Stdout)
}

func TestSimTraceLeavesStandardOutputToTheProgram(t *testing.T) {
	t.Setenv("DAPL_UCM_RTU_TIME", "50")
	ran := testenv.Dtestx(t, "sim", "--trace", "--fault", "drop:rtu:1", "--", testenv.Binary(t), "pair")
	assert.Equal(t, 0, ran.Status, ran.Stderr)
	assert.Regexp(t, lostRTU, ran.Stderr)
	assert.NotContains(t, ran.Stdout, "RTU")
}

func TestCheckTracePrintsACaseThatPasses(t *testing.T) {
	ran := testenv.Dtestx(t, "check", "--trace", "-P", "soft-ucm", "--run", "^connect/two-processes$")
	assert.Equal(t, 0, ran.Status, ran.Stderr)
	assert.Regexp(t, `(?s)connect/two-processes on soft-ucm: pass.*\|<-+ REQ -+\|`, ran.Stdout)
}

func TestReportDrawsTheLadderOfAFailedCase(t *testing.T) {
	page := filepath.Join(t.TempDir(), "check.html")
	ran := testenv.Dtestx(t, "check", "--known", "off", "--html", page, "-P", "soft-ucm", "--run", "^connect/no-listener$")
	assert.Equal(t, 1, ran.Status)
	html, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)<svg.*REJ.*by the provider`, string(html))
}

package report

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestJUnitValidates(t *testing.T) {
	for name, run := range map[string]*caseRun{"sample": sample(t), "hostile": hostile(t), "empty": {}} {
		lint := exec.Command("xmllint", "--noout", "--schema", "testdata/junit.xsd", "-")
		lint.Stdin = strings.NewReader(render(t, WriteJUnit, run))
		output, err := lint.CombinedOutput()
		assert.NoError(t, err, "%s: %s", name, output)
	}
}

func TestJUnit(t *testing.T) {
	testenv.Golden(t, "junit.xml", render(t, WriteJUnit, sample(t)))
	text := render(t, WriteJUnit, hostile(t))
	assertNoControls(t, text)
	assert.Contains(t, text, `tests="9" failures="2" errors="3"`,
		"a strict run fails the known case, and a partial one has an error")
}

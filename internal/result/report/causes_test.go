package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
)

func TestCasesThatFailAlikeAreShownOnce(t *testing.T) {
	run := &result.Run[result.Case]{Command: "check"}
	for i := range 300 {
		c := result.Case{Provider: "p", Case: fmt.Sprint("send/case", i), Seconds: float64(1 + (i+7)%300)}
		c.Rerun, c.Failures = "again "+c.Case, []result.Failure{{Step: fmt.Sprint("step ", i), What: "no <connection>"}}
		if i == 5 {
			c.Failures[0].What = "another bug"
		}
		c.Conclude()
		run.Results = append(run.Results, c)
	}
	var text, page strings.Builder
	terminal := NewTerminal(&text, false)
	for _, c := range run.Results {
		terminal.Add(c)
	}
	terminal.End(run)
	assert.Contains(t, text.String(), "=== 299 cases fail alike on p: no <connection>")
	assert.Contains(t, text.String(), "again send/case293\n")
	assert.Contains(t, text.String(), "again send/case5\n")
	assert.Less(t, strings.Count(text.String(), "\n"), 40)

	require.NoError(t, WriteHTML(&page, run))
	assert.Contains(t, page.String(), "<strong>299 cases fail alike</strong> <span>p: no &lt;connection&gt;")
	assert.Contains(t, page.String(), "<strong>1 case failed</strong>")
}

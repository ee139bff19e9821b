package check

import (
	"context"
	"fmt"
	"os"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/suite"
)

// caseParams select a built-in case: nothing else can be asked of a worker.
type caseParams struct {
	Case     string         `json:"case"`
	Settings suite.Settings `json:"settings"`
}

// caseJob's result is true if the rank ran to its end, clean-up included.
var caseJob = worker.Define("case", func(_ context.Context, rank *worker.Rank, params caseParams) (bool, error) {
	c, found := suite.Find(params.Case)
	if !found {
		return false, fmt.Errorf("this binary has no case %q", params.Case)
	}
	// For a provider that is built to record what each case reaches.
	if err := os.Setenv("DTESTX_CASE", c.Name); err != nil {
		return false, err
	}
	return suite.Execute(c, caseHost{Group: rank.Group, rank: rank}, rank.Provider, params.Settings)
})

// caseHost is the suite.Host of a worker.
type caseHost struct {
	harness.Group
	rank *worker.Rank
}

func (h caseHost) Report(event suite.Event) {
	worker.Emit(h.rank, event)
	if event.Hung != "" {
		h.rank.Hang()
	}
}

func (h caseHost) Logf(format string, args ...any) { h.rank.Log.Infof(format, args...) }
func (h caseHost) Die()                            { h.rank.Die() }
func (h caseHost) Freeze()                         { h.rank.Freeze() }
func (h caseHost) Thaw(rank int)                   { h.rank.Thaw(rank) }

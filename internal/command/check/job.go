package check

import (
	"context"
	"fmt"
	"os"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/suite"
)

// caseParams select a built-in case: nothing else can be asked of a worker.
type caseParams struct {
	Case     string         `json:"case"`
	Settings suite.Settings `json:"settings"`
}

// splitJob is a job of its own, so that a server which admits cases does not admit it: its far rank makes whatever
// calls the near one asks for.
var caseJob, splitJob = defineJob("case", suite.Execute), defineJob("split case", suite.ExecuteSplit)

type executor func(suite.Case, suite.Host, harness.Provider, suite.Settings) (completed bool, err error)

func defineJob(name string, execute executor) worker.Job[caseParams, struct{}] {
	return worker.Define(name, func(_ context.Context, rank *worker.Rank, params caseParams) (struct{}, error) {
		return struct{}{}, runRank(execute, rank, params)
	})
}

func runRank(execute executor, rank *worker.Rank, params caseParams) error {
	c, found := suite.Find(params.Case)
	if !found {
		return fmt.Errorf("this binary has no case %q", params.Case)
	}
	// For a provider that is built to record what each case reaches.
	if err := os.Setenv("DTESTX_CASE", c.Name); err != nil {
		return err
	}
	completed, err := execute(c, caseHost{rank.Group, rank}, rank.Provider, params.Settings)
	if err == nil && !completed {
		err = exit.Quiet(exit.Failed) // The judge has been told why.
	}
	return err
}

// caseHost is the suite.Host of a worker.
type caseHost struct {
	harness.Group
	*workerRank
}

type workerRank = worker.Rank

func (h caseHost) Emit(event suite.Event) { worker.Emit(h.workerRank, event) }

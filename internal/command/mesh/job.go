package mesh

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/qualifier"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
)

// progress is what a worker tells its launcher on the way. One field is set.
type progress struct {
	Phase    Phase                `json:"phase,omitempty"`
	Provider *result.ProviderInfo `json:"provider,omitempty"`
}

var job = worker.Define("mesh", func(ctx context.Context, rank *worker.Rank, params Params) (observations, error) {
	if rank.Provider.Kind == harness.CMA {
		return observations{}, fmt.Errorf("%s is a cma provider, and cma has no UD", rank.Provider.Name)
	}
	ia, err := dapl.Open(rank.Provider.Name)
	if err != nil {
		return observations{}, diagnose.Open(rank.Provider, err)
	}
	if err := diagnose.Ready(rank.Provider, true); err != nil {
		return observations{}, err
	}
	worker.Emit(rank, progress{Provider: new(rank.Describe())})
	reserved, err := qualifier.Reserve()
	if err != nil {
		return observations{}, err
	}
	m := &member{Group: rank.Group, Params: params, snapshot: ledger.Snapshot}
	m.begin = func(phase Phase) { worker.Emit(rank, progress{Phase: phase}) }
	if err = m.run(ctx, ia, reserved.Qualifier); err == nil {
		// Abruptly, because scm keeps the requests that it accepted for UD, and so refuses a graceful close.
		err = ia.CloseWith(dapl.Abrupt)
	}
	if _, byPeer := errors.AsType[*harness.RankError](err); byPeer || err != nil && ctx.Err() != nil {
		return m.seen, exit.Quiet(exit.Failed)
	} else if err != nil {
		return m.seen, exit.Failf("%w", err)
	}
	return m.seen, nil
})

// Admit lets rank 0 start this process's rank of a mesh, and nothing else.
func Admit(rank, size int) func(worker.Request) (launch.Order, error) {
	return func(asked worker.Request) (launch.Order, error) {
		if asked.Job != job.Name() || asked.Rank != rank || asked.Size != size {
			return launch.Order{}, fmt.Errorf("this is rank %d of a mesh of %d", rank, size)
		}
		return launch.Order{
			Request: worker.Request{Job: asked.Job, Params: asked.Params, Rank: rank, Size: size, LogLevel: logrus.InfoLevel},
			Audit:   true,
		}, nil
	}
}

// peakRSS is in bytes, or 0 if the kernel does not say. That of getrusage would count the launcher's.
func peakRSS() int64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}

package mesh

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/sirupsen/logrus"

	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/session"
)

var job = worker.Define("mesh", func(ctx context.Context, rank *worker.Rank, params Params) (observations, error) {
	started := session.Start(rank, session.Params{Timeout: params.Timeout, Offers: params.Offers})
	m := &member{Session: started, params: params}
	defer m.End()
	err := m.Explain(m.run(ctx), "")
	return m.seen, err
})

// admit lets rank 0 start this process's rank of a mesh, and nothing else.
func admit(rank, size int) func(worker.Request) (launch.Order, error) {
	return func(asked worker.Request) (launch.Order, error) {
		if asked.Job != job.Name() || asked.Rank != rank || asked.Size != size {
			return launch.Order{}, fmt.Errorf("this is rank %d of a mesh of %d", rank, size)
		}
		return launch.Order{
			Request: worker.Request{Job: asked.Job, Params: asked.Params, Rank: rank, Size: size, Beat: asked.Beat,
				LogLevel: logrus.InfoLevel},
			Audit: true,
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

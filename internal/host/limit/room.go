package limit

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/semaphore"
)

// What a command keeps for itself, and what it and the workers take for each job of a few ranks.
const (
	ownDescriptors, jobDescriptors = 32, 24
	ownThreads, jobThreads         = 10, 3 * workerThreads
	// workerThreads includes the one on which the command waits for the worker.
	workerThreads = 11
)

// What a command needs at least for itself, and to start and follow each worker.
const leastDescriptors, workerDescriptors = 14, 5

// workerPorts are those of the connection to itself that ucm or scm makes for each adapter.
const workerPorts = 2

// Jobs is how many jobs the limits leave room for at once. It is at least 1.
func Jobs() int {
	return max(1, min((Descriptors.Limit()-ownDescriptors)/jobDescriptors, (threadsAtStart()-ownThreads)/jobThreads))
}

var (
	threadsAtStart = sync.OnceValue(freeThreads)
	workersThreads = sync.OnceValue(func() *semaphore.Weighted {
		return semaphore.NewWeighted(int64(threadsAtStart() - ownThreads))
	})
)

// Workers waits until this process's other jobs leave the threads for that many workers, and holds those until
// release. It refuses a job that could never have them, or its descriptors or ports.
func Workers(ctx context.Context, count int) (release func(), err error) {
	need := count * workerThreads
	if count == 0 {
		return func() {}, nil
	}
	err = cmp.Or(Descriptors.Need(leastDescriptors+count*workerDescriptors), Ports.Need(count*workerPorts))
	if err != nil {
		return nil, err
	}
	if free := threadsAtStart(); need+ownThreads > free {
		return nil, fmt.Errorf("this run needs %d more %s, and the limit leaves %d\n  fix: %s",
			need+ownThreads, Threads.name, max(free, 0), Threads.fix())
	}
	if !workersThreads().TryAcquire(int64(need)) && workersThreads().Acquire(ctx, int64(need)) != nil {
		return nil, context.Cause(ctx)
	}
	return func() { workersThreads().Release(int64(need)) }, nil
}

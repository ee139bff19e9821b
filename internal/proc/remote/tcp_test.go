package remote_test

import (
	"io"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/command/check"
	"github.com/daplharness/dtestx/internal/command/doctor"
	"github.com/daplharness/dtestx/internal/host/scratch"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/remote"
	"github.com/daplharness/dtestx/internal/proc/worker"
)

func TestMain(m *testing.M) {
	worker.MainIfWorker()
	m.Run()
}

// startServer returns a server's address, and the function that waits for its end.
func startServer(t *testing.T) (string, func() (remote.Verdict, error)) {
	target, err := launch.Resolve("soft-ucm", launch.Libraries{})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var verdict remote.Verdict
	ended := make(chan error, 1)
	go func() {
		var err error
		verdict, err = remote.Server{Targets: []*launch.Target{target}, Admit: check.Admit}.Serve(t.Context(), listener)
		ended <- err
	}()
	return listener.Addr().String(), func() (remote.Verdict, error) {
		err := <-ended
		return verdict, err
	}
}

func TestAServerRunsOnlyBuiltInCasesOnItsOwnLibraries(t *testing.T) {
	address, wait := startServer(t)
	host, err := remote.Call(t.Context(), address, time.Minute)
	require.NoError(t, err)

	_, err = host.Resolve(t.Context(), "soft-ucm", launch.Libraries{Provider: "/lib/x.so"})
	assert.ErrorContains(t, err, "its own libraries")
	_, err = remote.Question("examine", doctor.Examine)(t.Context(), host, doctor.Options{})
	assert.ErrorContains(t, err, "refuses the call")
	for cause, order := range map[string]launch.Order{
		"only built-in cases":  {Request: worker.Request{Job: "pair"}},
		"no built-in case":     {Request: worker.Request{Job: "case", Params: []byte(`{"case":"x/y"}`)}},
		"no rank 7":            {Request: worker.Request{Job: "probe", Rank: 7, Size: 2}},
		"refuses the variable": {Request: worker.Request{Job: "probe", Size: 2}, Fabric: []string{"LD_PRELOAD=/lib/x.so"}},
	} {
		_, err = host.Start(order, nil)
		assert.ErrorContains(t, err, cause)
	}

	require.NoError(t, host.Conclude(remote.Verdict{Error: "done"}))
	host.Close()
	verdict, err := wait()
	require.NoError(t, err)
	assert.Equal(t, "done", verdict.Error)
}

func TestAHostSaysHowLongItsWorkerWaitedForAProcessor(t *testing.T) {
	address, _ := startServer(t)
	host, err := remote.Call(t.Context(), address, time.Minute)
	require.NoError(t, err)
	defer host.Close()
	fabric, err := softib.Create(softib.Options{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, fabric.Close()) }()
	process, err := host.Start(launch.Order{Request: worker.Request{Job: "probe", Size: 2}, Fabric: fabric.Env()}, nil)
	require.NoError(t, err)
	defer process.Wait()
	defer process.Kill()

	_, err = process.Control().Read(make([]byte, 1))
	require.NoError(t, err)
	assert.Positive(t, process.Starved(), "no thread gets a processor in no time")
}

func TestAServerReplacesWhatAnOrderSaysOfLibrariesAndSettings(t *testing.T) {
	target, err := launch.Resolve("soft-ucm", launch.Libraries{})
	require.NoError(t, err)
	root, err := scratch.Root()
	require.NoError(t, err)
	policy := remote.Server{Targets: []*launch.Target{target}, Admit: check.Admit}
	asked := launch.Order{
		Request: worker.Request{Job: "probe", Size: 2, DATLibrary: "/lib/x.so"}, Entry: "another entry",
		Settings: map[string]string{"LD_PRELOAD": "/lib/x.so"},
		Fabric:   []string{softib.Variable + "=" + filepath.Join(root, "f")},
	}
	order, err := policy.Guard(asked)
	require.NoError(t, err)
	assert.Equal(t, target.Entry, order.Entry)
	assert.Empty(t, order.Settings)
	assert.Empty(t, order.Request.DATLibrary)

	asked.Fabric = []string{softib.Variable + "=" + root + "/.."}
	_, err = policy.Guard(asked)
	assert.ErrorContains(t, err, "refuses the variable")
}

func TestAServerOutlastsStrayConnectionsButNotItsClient(t *testing.T) {
	address, wait := startServer(t)
	stray, err := net.Dial("tcp", address)
	require.NoError(t, err)
	_, err = stray.Write([]byte("GET / HTTP/1.0\r\n\r\n"))
	require.NoError(t, err)
	_, _ = io.Copy(io.Discard, stray)
	require.NoError(t, stray.Close())

	host, err := remote.Call(t.Context(), address, time.Minute)
	require.NoError(t, err)
	host.Close()
	_, err = wait()
	assert.ErrorContains(t, err, "before its verdict")
}

func TestAVersionMismatchIsNamed(t *testing.T) {
	address, wait := startServer(t)
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	old, answer, err := remote.GreetAs(t.Context(), conn, "v0.0.1")
	require.NoError(t, err)
	_, refused := old.Resolve(t.Context(), "soft-ucm", launch.Libraries{})
	old.Close()
	_, err = wait()
	assert.ErrorContains(t, err, "version mismatch")
	assert.ErrorContains(t, err, "v0.0.1")
	assert.ErrorContains(t, refused, "before the hello")
	assert.Equal(t, remote.Self(), answer)
}

package thread

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{
			Name: "thread/signal-during-a-wait", Basis: suite.Manual("dat_evd_wait"), Run: signalDuringAWait,
			Rule: "A signal leaves a wait waiting or ends it with DAT_INTERRUPTED_CALL, and either way the next event is delivered.",
		},
		suite.Case{
			Name: "thread/idle", Basis: suite.Robustness, Run: idle,
			Rule: "With a connection up, a listener, and threads blocked in waits, a provider uses next to no processor time.",
		},
	)
}

func signalDuringAWait(t *suite.T) {
	client, server := fixture.Pair(t)
	var event dapl.Event
	waiter := fixture.Block(t, func() (err error) {
		event, _, err = server.Recv.WaitRaw(dapl.Forever, 1)
		return err
	})
	// The Go runtime handles this signal, and makes nothing of a stray one.
	if err := unix.Tgkill(os.Getpid(), waiter.Thread, unix.SIGURG); err != nil {
		t.CannotRun(err)
	}
	interrupted := !waiter.Stuck()
	stream(t, client, server, 7, 1)
	if err := waiter.Result("dat_evd_wait"); interrupted || err != nil {
		t.ErrorIs("the wait", err, dapl.ErrInterruptedCall)
		event = server.Recv.Next()
	}
	suite.Equal(t, "cookie", 7, event.DTO.Cookie)
}

func idle(t *suite.T) {
	client, server := fixture.Pair(t)
	fixture.Ping(client, server)
	software := client.Adapter.Queue(4, dapl.StreamSoftware)
	forMessage, _ := server.Recv.Waiter(1)
	forSoftware, _ := software.Waiter(1)
	fixture.Idle(t)
	client.Conn.Empty("while idle")
	stream(t, client, server, 0, 1)
	t.Must(software.PostSoftware(1))
	t.Must(forMessage.Result("the wait for a message"))
	t.Must(forSoftware.Result("the wait for a software event"))
}

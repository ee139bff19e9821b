package explore

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/daplharness/dtestx/internal/host/limit"
)

const (
	// timeWait is a little longer than Linux keeps the port of a closed TCP connection.
	timeWait     = 65 * time.Second
	portInterval = 250 * time.Millisecond
)

// portWatch slows scm down. Each of its connections is also a TCP one, whose port stays taken for a
// minute, so at full speed a few hundred a second would leave the host with none.
type portWatch struct{ active bool }

// await returns when at most half of the host's ports are in time-wait.
func (w *portWatch) await(ctx context.Context) {
	deadline := time.Now().Add(timeWait)
	for w.active && portsAreScarce() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(portInterval):
		}
		w.active = time.Now().Before(deadline) // After that it is not our connections that hold them.
	}
}

func portsAreScarce() bool {
	sockets, _ := os.ReadFile("/proc/net/sockstat")
	_, count, _ := strings.Cut(string(sockets), " tw ")
	var waiting int
	_, err := fmt.Sscan(count, &waiting)
	return err == nil && waiting > limit.Ports.Limit()/2
}

//go:build hostile

package hostile

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/base/exit"
)

// sweep is a limit, with amounts from too low to enough.
type sweep struct {
	name, cause string
	amounts     []int
	apply       func(tr *trial, amount int)
}

// The lowest amounts leave Go itself room to start.
var sweeps = []sweep{
	{"files", `ulimit -H -n`, []int{8, 10, 12, 15, 16, 18, 20, 24, 28, 32, 40, 128}, prlimit("nofile", 1)},
	{"threads", `ulimit -H -u`, []int{16, 24, 32, 40, 44, 52, 64, 128}, prlimit("nproc", 1)},
	{"MiB", `ulimit (-H )?-v`, []int{1900, 2047, 2048, 2200, 2600, 8192}, prlimit("as", 1<<20)},
	{"lockedKiB", `ulimit -l`, []int{0, 16, 64}, prlimit("memlock", 1<<10)},
	{"sharedKiB", `DTESTX_TMPDIR`, []int{4, 16, 64, 128, 256, 512, 1024, 65536}, sharedMemory},
	{"ports", `ip_local_port_range`, []int{1, 4, 6, 8, 16, 1000}, localPorts},
}

func prlimit(resource string, unit int) func(*trial, int) {
	return func(tr *trial, amount int) {
		tr.through = []string{"prlimit", fmt.Sprintf("--%s=%d", resource, amount*unit)}
	}
}

func sharedMemory(tr *trial, kib int) {
	tr.prepare = func(t *testing.T, work string) {
		require.NoError(t, syscall.Unshare(syscall.CLONE_NEWNS))
		require.NoError(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
		require.NoError(t, syscall.Mount("tmpfs", work, "tmpfs", 0, fmt.Sprintf("size=%dk", kib)))
	}
}

func localPorts(tr *trial, count int) {
	tr.prepare = func(t *testing.T, _ string) {
		const first = 40000
		require.NoError(t, syscall.Unshare(syscall.CLONE_NEWNET))
		require.NoError(t, exec.Command("ip", "link", "set", "lo", "up").Run())
		ports := fmt.Appendf(nil, "%d %d", first, first+count-1)
		require.NoError(t, os.WriteFile("/proc/sys/net/ipv4/ip_local_port_range", ports, 0))
	}
}

func (s sweep) enough() int { return s.amounts[len(s.amounts)-1] }

func limitTrials() (trials []trial) {
	for _, s := range sweeps {
		for _, amount := range s.amounts {
			for _, c := range commands {
				for _, kind := range kinds {
					tr := trial{name: fmt.Sprintf("limit,%s=%d,%s,%s", s.name, amount, c.name, kind), arguments: c.on(kind)}
					if tr.endings = map[int]string{exit.Passed: ""}; amount != s.enough() {
						tr.endings[exit.CannotRun] = s.cause
					}
					s.apply(&tr, amount)
					trials = append(trials, tr)
				}
			}
		}
	}
	return trials
}

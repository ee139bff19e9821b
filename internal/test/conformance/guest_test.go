//go:build kernel

package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

const daplPort, verbsPort = 15828, 18515

var kernelProviders = []string{"rxe-cma", "rxe-scm"}

// guest is what the host hands to the tests in the virtual machine.
type guest struct{ dtestx, scenarios, cases, address, out string }

// TestGuest runs inside the virtual machine, on the real libibverbs and librdmacm.
func TestGuest(t *testing.T) {
	g := guest{
		dtestx: os.Getenv(dtestxVariable), scenarios: os.Getenv(scenariosVariable), cases: os.Getenv(casesVariable),
		address: os.Getenv("VM_ADDRESS"), out: os.Getenv("VM_OUT"),
	}
	if g.dtestx == "" {
		t.Skip("TestKernelLane runs this in the virtual machine")
	}
	// Copies that any user can run, at paths without blanks.
	for _, program := range []*string{&g.dtestx, &g.scenarios} {
		copied := filepath.Join("/dev/shm", filepath.Base(*program))
		require.NoError(t, testenv.Command(t, "install", *program, copied).Run())
		*program = copied
	}
	t.Run("scenarios", g.observe)
	t.Run("model", g.checkModel)
	t.Run("pair", g.pair)
	t.Run("refusals", g.refuseWithoutLID)
	t.Run("interoperation", g.interoperate)
	t.Run("ledger", g.audit)
	t.Run("yama", g.runUnprivileged)
	t.Run("bench", g.bench)
	t.Run("check", g.check)
}

func (g guest) start(t *testing.T, format string, args ...any) *process {
	t.Helper()
	return start(t, g.dtestx+" "+fmt.Sprintf(format, args...))
}

func (g guest) observe(t *testing.T) {
	t.Setenv("SCENARIO_ADDRESS", g.address)
	ran := testenv.Run(t, testenv.Command(t, g.scenarios))
	require.NoError(t, os.WriteFile(filepath.Join(g.out, observedFile), []byte(ran.Stdout), 0o644))
	require.Zero(t, ran.Status, ran.Stderr)
}

// checkModel posts no work: Soft-RoCE does not flush a receive that is posted in the error state.
func (g guest) checkModel(t *testing.T) {
	checkModel(t, startShell(t, testenv.Command(t, g.scenarios, "--shell")), false)
}

func (g guest) pair(t *testing.T) {
	for _, provider := range kernelProviders {
		pair := g.start(t, "pair -P %s", provider)
		pair.passes(cDtestxPass)
		require.Regexp(t, `QPs +[1-9]\d* +\d+ +\d+ +0\n`, pair.output(), "the ledger saw QPs made, and none left")
		require.NotContains(t, pair.output(), "software")
	}
}

// bench also meets the memlock limit, which only a real driver has.
func (g guest) bench(t *testing.T) {
	for _, provider := range kernelProviders {
		for _, test := range []string{"send-bw -b", "write-lat", "read-bw"} {
			g.start(t, "bench %s --pair -P %s -s 4K -n 10 --verify --timeout 1m", test, provider).passes(`\n 4096 +10 +\d`)
		}
	}
	for _, test := range []string{"read-bw", "send-lat -e -r 1", "write-bw -c UC", "send-bw -c UD", "write-bw -R -b"} {
		g.start(t, "bench %s --pair -d rxe0 -s 1K -n 10 --verify --timeout 1m", test).passes(`\n 1024 +10 +\d`)
	}
	limited := "prlimit --memlock=4194304 setpriv --reuid nobody --regid nogroup --clear-groups " +
		"env -C / HOME=/nonexistent " + g.dtestx
	start(t, limited+" bench write-bw --pair -P rxe-scm -s 8M").endsWith(2, `8388608 bytes must be locked.*4194304 bytes`)
}

func (g guest) refuseWithoutLID(t *testing.T) {
	g.start(t, "pair -P rxe-ucm").endsWith(2, `RoCE.*ucm.*LID`)
	g.start(t, "pair -P rxe-scm -u").endsWith(2, `RoCE.*UD.*LID`)
	g.start(t, "pair -P rxe-cma -u").endsWith(2, `cma has no UD`)
}

func (g guest) interoperate(t *testing.T) {
	for _, provider := range kernelProviders {
		for name, sides := range map[string][2]string{"C server": {cDtestx, g.dtestx}, "C client": {g.dtestx, cDtestx}} {
			t.Run(provider+" "+name, func(t *testing.T) {
				server := start(t, sides[0]+" -P "+provider)
				server.awaitTCP(daplPort)
				start(t, sides[1]+" -h 127.0.0.1 -P "+provider).passes(cDtestxPass)
				server.passes(cDtestxPass)
			})
		}
	}
}

func (g guest) audit(t *testing.T) {
	server := g.start(t, "audit -- ibv_ud_pingpong -g 1 -e -n 10")
	server.awaitTCP(verbsPort)
	g.start(t, "audit -- ibv_ud_pingpong -g 1 -e -n 10 127.0.0.1").passes(`(?s)device rxe0.*AHs +1 +1 +1 +0`)
	server.passes(`AHs +1 +1 +1 +0`)
	g.start(t, "audit -- %s send_nothing", g.scenarios).endsWith(1, `QP made .* never destroyed \(2 times\)`)
	g.start(t, "audit -- %s in_use", g.scenarios).endsWith(1, `CQ destroyed .* while in use`)
}

// runUnprivileged uses the software fabric where one process may not reach into another.
func (g guest) runUnprivileged(t *testing.T) {
	require.NoError(t, os.WriteFile("/proc/sys/kernel/yama/ptrace_scope", []byte("1"), 0o644))
	t.Setenv("HOME", "/nonexistent")
	t.Chdir("/")
	nobody := "setpriv --reuid nobody --regid nogroup --clear-groups " + g.dtestx
	for _, provider := range []string{"soft-ucm -b 1000000", "soft-ucm -u", "soft-scm", "soft-cma"} {
		start(t, nobody+" pair -P "+provider).passes(`(?s)software.*test PASSED\n$`)
	}
}

// check leaves the comparing of verdicts to the host.
func (g guest) check(t *testing.T) {
	report := filepath.Join(g.out, checkFile)
	cmd := exec.CommandContext(t.Context(), g.dtestx, "check", "-P", "rxe-cma", "-P", "rxe-scm",
		"--run", g.cases, "--jobs", "4", "--timeout-scale", "4", "--json", report)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	require.NoError(t, cmd.Run())
}

// awaitTCP waits for a listener without connecting: these servers accept only once.
func (p *process) awaitTCP(port int) {
	p.t.Helper()
	listening := regexp.MustCompile(fmt.Sprintf(`:%04X 0+:0000 0A `, port))
	p.await(func() bool {
		v4, _ := os.ReadFile("/proc/self/net/tcp")
		v6, _ := os.ReadFile("/proc/self/net/tcp6")
		return listening.Match(v4) || listening.Match(v6)
	})
}

package ledger_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/preload/ledger"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// roleVariable makes the test binary a Go program that uses a provider.
const roleVariable = "LEDGER_TEST_ROLE"

func playRole(role string) {
	if role == "snapshot" {
		_, err := ledger.Snapshot()
		fmt.Print(err)
		return
	}
	ia, err := dapl.Open(role)
	if err != nil {
		panic(err)
	}
	func() { // A fault that Go recovers from is no crash.
		defer func() { _ = recover() }()
		var nowhere *dapl.Attributes
		fmt.Fprint(os.Stderr, nowhere.IA.MaxEPs)
	}()
	if _, err := ia.CreatePZ(); err != nil {
		panic(err)
	}
	if err := ia.Close(); err != nil {
		panic(err)
	}
}

// child prepares this binary to play a role, with a ledger folder of its own.
func child(t *testing.T, role string, env ...string) (cmd *exec.Cmd, dir string) {
	self, err := os.Executable()
	require.NoError(t, err)
	cmd, dir = testenv.Command(t, self), t.TempDir()
	cmd.Env = append(append(append(os.Environ(), roleVariable+"="+role), ledger.Env(ledger.Options{Dir: dir})...), env...)
	return cmd, dir
}

func planting(t *testing.T) func(bug string) []string {
	library := testenv.CC(t, "testdata/planted.c", "-shared", "-fPIC", "-pthread", "-ldl")
	return func(bug string) []string {
		return []string{"PLANTED=" + bug, "LD_PRELOAD=" + os.Getenv("LD_PRELOAD") + ":" + library}
	}
}

func onlyRecord(t *testing.T, dir string) ledger.Record {
	records, err := ledger.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, records, 1)
	return records[0]
}

func TestSnapshotWithoutTheLedgerIsAnError(t *testing.T) {
	cmd, _ := child(t, "snapshot", "LD_PRELOAD=")
	assert.Equal(t, ledger.ErrNotLoaded.Error(), testenv.Run(t, cmd).Stdout)
}

func TestASignalDoesNotCostTheRecord(t *testing.T) {
	cmd, dir := child(t, "soft-ucm")
	traced := testenv.Command(t, "strace", "-f", "-e", "trace=fallocate", "-e", "inject=fallocate:error=EINTR:when=1",
		cmd.Path)
	traced.Env = cmd.Env
	ran := testenv.Run(t, traced)
	require.Contains(t, ran.Stderr, "(INJECTED)")
	assert.Zero(t, ran.Status, ran)
	onlyRecord(t, dir)
}

func TestCrashesOfAGoProgramHaveNativeStacks(t *testing.T) {
	plant := planting(t)
	for bug, want := range map[string]struct{ signal, site, function string }{
		"call-crash":      {"SIGSEGV", "in dat_pz_create", "(fall_over"},
		"call-abort":      {"SIGABRT", "in dat_pz_create", "(dat_pz_create"},
		"thread-crash":    {"SIGSEGV", "in a provider thread", "(worker"},
		"thread-overflow": {"SIGSEGV", "in a provider thread", "(recurse"},
	} {
		cmd, dir := child(t, "soft-ucm", plant(bug)...)
		ran := testenv.Run(t, cmd)
		assert.NotZero(t, ran.Status, bug)
		record := onlyRecord(t, dir)
		require.NotNil(t, record.Crash, "%s: %v", bug, ran)
		assert.Equal(t, ledger.Crashed, record.Ending)
		assert.Equal(t, want.signal, record.Crash.Signal, bug)
		assert.Equal(t, want.site, record.Crash.Site(), bug)
		assert.Contains(t, record.Crash.String(), want.function, bug)
	}
}

func TestStacksOfAHungProcess(t *testing.T) {
	cmd, dir := child(t, "soft-ucm", planting(t)("hang")...)
	output, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	defer func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }()
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "hung\n", line)

	for range 2 { // The process lives on, and can be asked again.
		stacks, err := ledger.Stacks(dir, cmd.Process.Pid)
		require.NoError(t, err)
		assert.Equal(t, 1, strings.Count(stacks, "in dat_pz_create:"), stacks)
		assert.Regexp(t, `\(worker at \S*planted.c:\d+\)`, stacks)
		assert.Contains(t, stacks, "libdaploucm.so.2+0x", "the provider's own thread blocks every signal")
	}
	_, err = ledger.Stacks(dir, os.Getppid())
	assert.ErrorContains(t, err, "cannot show its stacks", "a process without the handler is not signalled")
}

func TestWrapperCountsAsProviderCode(t *testing.T) {
	cmd, dir := child(t, "soft-scm", planting(t)("leaks")...)
	ran := testenv.Run(t, cmd)
	require.Zero(t, ran.Status, ran)
	record := onlyRecord(t, dir)
	assert.Nil(t, record.Crash)
	held := map[harness.Resource][2]int64{}
	for _, holding := range record.Held {
		if holding.Made.During == "dat_pz_create" {
			assert.Equal(t, "dat_pz_create", holding.Made.Function)
			assert.EqualValues(t, 1, holding.Calls)
			held[holding.Resource] = [2]int64{holding.Count, holding.Bytes}
		}
	}
	want := map[harness.Resource][2]int64{harness.HeapBlocks: {1, 123}, harness.Descriptors: {1}, harness.Threads: {1}}
	assert.Equal(t, want, held)
}

func TestProviderIsKnownWhateverItsFileName(t *testing.T) {
	open(t, "soft-ucm")
	own, err := ledger.Current()
	require.NoError(t, err)
	var build []byte
	for _, library := range own.Libraries {
		if strings.Contains(library, "libdaploucm") {
			build, err = os.ReadFile(library)
			require.NoError(t, err)
		}
	}
	copied, registry := filepath.Join(t.TempDir(), "candidate.bin"), filepath.Join(t.TempDir(), "dat.conf")
	require.NoError(t, os.WriteFile(copied, build, 0o600))
	entry := fmt.Appendf(nil, `mine u2.0 nonthreadsafe default %s dapl.2.0 "soft0 1" ""`, copied)
	require.NoError(t, os.WriteFile(registry, entry, 0o600))

	cmd, dir := child(t, "mine", "DAT_OVERRIDE="+registry)
	ran := testenv.Run(t, cmd)
	require.Zero(t, ran.Status, ran)
	record := onlyRecord(t, dir)
	assert.Equal(t, []string{copied}, record.Libraries)
	assert.Positive(t, record.Counts[harness.HeapBytes].Made)
}

func TestReusedAddressesAndBoundedMemory(t *testing.T) {
	for _, offset := range []string{"-DOFFSET=0", "-DOFFSET=48"} {
		t.Run(offset, func(t *testing.T) { reusedAddresses(t, offset) })
	}
}

func TestUnloadingWaitsForAThreadThatIsLeaving(t *testing.T) {
	unloads(t, testenv.CC(t, "testdata/leaver.c", "-shared", "-fPIC", "-pthread", "-Wl,-fini,stop"))
}

func TestAThreadsFirstCallNeedsNoLockThatUnloadingHolds(t *testing.T) {
	unloads(t, testenv.CC(t, "testdata/joiner.c", "-shared", "-fPIC", "-pthread", "-libverbs"))
}

func unloads(t *testing.T, leaver string) {
	unloader := testenv.CC(t, "testdata/unloader.c", "-shared", "-fPIC", "-ldl")
	cmd, _ := child(t, "soft-scm", "LEAVER="+leaver, "LD_PRELOAD="+os.Getenv("LD_PRELOAD")+":"+unloader)
	ran := testenv.Run(t, cmd)
	assert.Zero(t, ran.Status, ran)
	assert.Equal(t, "left\nunloaded\n", ran.Stdout)
}

func reusedAddresses(t *testing.T, offset string) {
	device := testenv.CC(t, "testdata/reusing_device.c", "-shared", "-fPIC", offset,
		"-Wl,--version-script=testdata/reusing_device.map")
	library, err := ledger.Library.Path()
	require.NoError(t, err)
	cmd, dir := testenv.Command(t, testenv.CC(t, "testdata/churn.c", device)), t.TempDir()
	cmd.Env = append(ledger.Env(ledger.Options{Dir: dir}), "LD_PRELOAD="+library)
	ran := testenv.Run(t, cmd)
	require.Zero(t, ran.Status, ran)

	grownKiB, err := strconv.Atoi(strings.TrimSpace(ran.Stdout))
	require.NoError(t, err)
	assert.Less(t, grownKiB, 1024, "even 4 bytes for each dead handle would be more")
	record := onlyRecord(t, dir)
	assert.Equal(t, harness.Count{Made: 320002, Freed: 320002, Peak: 1}, record.Counts[harness.AH])
	require.Len(t, record.Misuses, 1)
	assert.Equal(t, ledger.DoubleDestroy, record.Misuses[0].Type)
}

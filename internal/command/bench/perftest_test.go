package bench

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestEveryFlagOfPerftestIsKnown(t *testing.T) {
	t.Parallel()
	line := []string{"bench", "--pair"}
	flags := regexp.MustCompile(`(?m)^\s+(?:(-\w), )?(--[\w-]+)`)
	for _, tool := range strings.Fields("send_bw write_bw read_bw atomic_bw send_lat write_lat read_lat atomic_lat") {
		help := testenv.Run(t, testenv.Command(t, "ib_"+tool, "--help"))
		found := flags.FindAllStringSubmatch(help.Stdout, -1)
		require.Greater(t, len(found), 30, "%v", help)
		for _, flag := range found {
			if flag[2] != "--help" && !strings.HasPrefix(flag[2], "--out_json") {
				line = append(line, flag[2]+"=1")
			}
			if flag[1] != "" {
				line = append(line, flag[1], "1")
			}
		}
	}
	ran := testenv.Dtestx(t, line...)
	assert.Equal(t, 2, ran.Status)
	assert.NotContains(t, ran.Stderr, "unknown flag")
}

func TestPastedFlagsReachTheProvider(t *testing.T) {
	t.Parallel()
	cmd := testenv.Command(t, testenv.Binary(t), strings.Fields("bench --pair "+patient+
		" ib_send_bw -c UD -n 12 -F -i 1 -x 0 -m 1024 -I 32 -S 2 --report_gbits --output=bandwidth --out_json")...)
	cmd.Dir = t.TempDir()
	ran := testenv.Run(t, cmd)
	require.Zero(t, ran.Status, "%v", ran)
	assert.Regexp(t, `^\d+\.\d{6}\n$`, ran.Stdout)

	file, err := result.Open(filepath.Join(cmd.Dir, "perftest_out.json"))
	require.NoError(t, err)
	run, err := Decode(file)
	require.NoError(t, err)
	assert.Equal(t, 1024, run.Results[0].Bytes, "with no size, a datagram fills the MTU")
	assert.Subset(t, run.Environment.Providers[0].Settings,
		map[string]string{"DAPL_IB_MTU": "1024", "DAPL_MAX_INLINE": "32", "DAPL_IB_SL": "2", "DAPL_GLOBAL_ROUTING": "1"})
}

func TestEndlessRunsUntilInterrupted(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "run.json")
	s := startServer(t, "-d soft0 --out_json_file "+path)
	client := s.client(t, "send-lat -d soft0 --run_infinitely -D 20ms")
	require.NoError(t, client.Start())
	for range 3 {
		s.await(t, " 2 ")
	}
	require.NoError(t, client.Process.Signal(syscall.SIGINT))
	_ = client.Wait()
	status, output := s.end()
	assert.Equal(t, []int{2, 130}, []int{status, client.ProcessState.ExitCode()})
	assert.Contains(t, output, "was interrupted")
	assert.GreaterOrEqual(t, len(results(t, path)[0].Samples), 3)
}

func TestInterruptKeepsTheFiguresSoFar(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"send-bw -b -q 2 -e -D 1h", "read-lat -e -n 1000000000", "connect -D 1h"} {
		path := filepath.Join(t.TempDir(), "run.json")
		s := startServer(t, "-P soft-ucm --json "+path)
		client := s.client(t, line+" -P soft-ucm --warmup 0")
		require.NoError(t, client.Start())
		s.await(t, " #bytes")
		require.NoError(t, s.cmd.Process.Signal(os.Interrupt))
		status, output := s.end()
		_ = client.Wait()
		assert.Equal(t, []int{130, 2}, []int{status, client.ProcessState.ExitCode()}, output)
		assert.Regexp(t, `(?m)^ (\d+|-) +[1-9]\d* +\d`, output)
		assert.Positive(t, results(t, path)[0].Iterations, line)
	}
}

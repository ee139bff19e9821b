//go:build reference

package reference

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// TestStockToolsAuditClean runs Debian's tools on the reference build, with nothing excused and nothing kept.
func TestStockToolsAuditClean(t *testing.T) {
	l := openLane(t)
	lines := []string{"/usr/bin/dtestx -u -P soft-ucm", "/usr/bin/dtestx -u -P soft-scm"}
	for _, provider := range softProviders {
		// dtestcm's server takes a disconnect for an established event if that comes first, as on scm it can.
		connections := map[bool]string{true: "-c 1 -b 1", false: "-c 50 -b 10"}[provider == "soft-scm"]
		for _, tool := range []string{"/usr/bin/dtestx", "dtest -w", "dtestcm -w " + connections} {
			lines = append(lines, tool+" -P "+provider)
		}
	}
	for _, line := range lines {
		t.Run(strings.TrimPrefix(line, "/usr/bin/"), func(t *testing.T) {
			t.Parallel()
			sides := `"$@" & server=$!; "$@" -h 127.0.0.1 || { kill $server; exit 1; }; wait $server`
			if strings.Contains(line, " -u ") { // In that mode -h does not make a client.
				sides = strings.Replace(sides, "-h", "-c -h", 1)
			}
			args := []string{"audit", "--sim", "--strict", "--build", l.dir, "--known", l.withdrawn, "--",
				testenv.ListenFirst(t), "sh", "-c", sides, "sh"}
			ran := testenv.Run(t, testenv.Netns(testenv.Command(t, testenv.Binary(t), append(args, strings.Fields(line)...)...)))
			require.Zero(t, ran.Status, "%s", ran)
			assert.Regexp(t, `PASSED|Test Complete`, ran.Stdout)
		})
	}
}

// TestStockToolsDapltest leaves out ucm, since dapltest finds its server by IP address.
func TestStockToolsDapltest(t *testing.T) {
	const script = `dapltest -T S "$@" & server=$!
		dapltest -T T -s 127.0.0.1 -V -t 2 -w 2 -i 20 "$@" client RW 4096 1 server RR 1024 1 client SR 1024 3 -f \
			server SR 256 3 -f && dapltest -T Q -s 127.0.0.1 "$@" || { kill $server; exit 1; }; wait $server`
	l := openLane(t)
	for _, provider := range []string{"soft-scm", "soft-cma"} {
		ran := testenv.Run(t, testenv.Netns(testenv.Command(t, testenv.Binary(t), "sim", "--build", l.dir, "--",
			testenv.ListenFirst(t), "sh", "-c", script, "sh", "-n", "20000", "-D", provider)))
		require.Zero(t, ran.Status, "%s", ran)
		assert.Regexp(t, `Total RDMA Write +: +\d`, ran.Stdout)
		assert.NotRegexp(t, `(?i)error|fail|mismatch`, ran.String())
	}
}

// TestItTalksToDebiansBuild makes each build the server in turn.
func TestItTalksToDebiansBuild(t *testing.T) {
	l := openLane(t)
	for _, kind := range []harness.Kind{harness.UCM, harness.SCM, harness.CMA} {
		library := filepath.Join(l.dir, "dapl/udapl/.libs", datconf.LibraryOf(kind))
		for _, builds := range [][]string{
			{"--provider-lib", library, "--peer-provider-lib", "installed"}, {"--peer-provider-lib", library},
		} {
			modes := [][]string{{"pair"}, {"pair", "-u"}}
			if kind == harness.CMA {
				modes = modes[:1]
			}
			for _, mode := range modes {
				ran := testenv.Dtestx(t, append(append(mode, "-P", "soft-"+string(kind)), builds...)...)
				assert.Zero(t, ran.Status, "%v %v\n%s", mode, builds, ran)
			}
		}
	}
}

// TestPatchesGiveTheSameSource applies the series with both of the usual programs.
func TestPatchesGiveTheSameSource(t *testing.T) {
	series, patches := openSeries(t), t.TempDir()
	require.NoError(t, series.WritePatches(t.Context(), patches, findings(t)))
	want, err := series.files(series.repairs)
	require.NoError(t, err)
	for _, script := range []string{
		`while read -r name; do patch -p1 --fuzz 0 --input "$0/$name" || exit; done <"$0/series"`,
		`git init && git add . && git commit -m original && git am "$0"/*.patch`,
	} {
		dir := t.TempDir()
		for file := range want {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(dir, file), series.original(file), 0o644))
		}
		cmd := testenv.Command(t, "sh", "-c", script, patches)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "EMAIL=test@localhost",
			"GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test"}
		ran := testenv.Run(t, cmd)
		require.Zero(t, ran.Status, "%s", ran)
		for file, text := range want {
			got, err := os.ReadFile(filepath.Join(dir, file))
			require.NoError(t, err)
			assert.Equal(t, checksum(text), checksum(got), file)
		}
	}
}

// TestNoRepairRepeatsWhatItReplaces keeps dapl's text out of the repository. Short lines come out alike by chance.
func TestNoRepairRepeatsWhatItReplaces(t *testing.T) {
	const short = 40
	series := openSeries(t)
	for r, edits := range series.edits {
		for _, edit := range edits {
			for line := range strings.Lines(string(series.original(edit.File)[edit.From:edit.To])) {
				if line = strings.TrimSpace(line); len(line) > short {
					assert.False(t, strings.Contains(edit.Text, line), "%s repeats: %s", r.ID, line)
				}
			}
		}
	}
}

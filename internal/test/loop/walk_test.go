//go:build mutants

package loop

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	prompt       = regexp.MustCompile(`(?m)^\$ `)
	exitRemark   = regexp.MustCompile(`# exit (\d+)$`)
)

// walk runs the page's console blocks. A command must exit as its remark says, and print each line that is
// shown below it, in which "..." stands for any text.
func walk(t *testing.T, d tree) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "provider-ci.md"))
	require.NoError(t, err)
	blocks := consoleBlock.FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		for _, step := range prompt.Split(strings.ReplaceAll(block[1], "\\\n", ""), -1)[1:] {
			command, shown, _ := strings.Cut(step, "\n")
			status := 0
			if remark := exitRemark.FindStringSubmatch(command); remark != nil {
				status, _ = strconv.Atoi(remark[1])
			}
			ran := d.shell(t, command)
			require.Equal(t, status, ran.Status, "%s\n%s", command, ran)
			for line := range strings.Lines(shown) {
				pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), `\.\.\.`, ".*")
				require.Regexp(t, pattern, ran.String(), command)
			}
		}
	}
}

const ucmLibrary = "dapl/udapl/.libs/libdaploucm.so.2.0.0"

func TestTheWalk(t *testing.T) {
	d := newTree(t)
	walk(t, d)

	t.Run("a NULL write", func(t *testing.T) {
		d.plant(t, zoneFile, zoneLine, "*(volatile int *)0 = 1;")
		crash := d.make(t, "daploucm").failure(t, zoneCase)
		assert.Equal(t, result.Crash, crash.Kind)
		assert.Regexp(t, `#0 .*\(dapl_pz_create at \S*`+zonePlace+`\)`, crash.Backtrace)

		d.must(t, "objcopy --only-keep-debug %s %[1]s.debug && strip %[1]s", ucmLibrary)
		stripped := d.failure(t, zoneCase)
		assert.Equal(t, crash.Signature, stripped.Signature)
		assert.NotContains(t, stripped.Backtrace, zonePlace)

		d.must(t, "objcopy --add-gnu-debuglink=%s.debug %[1]s", ucmLibrary)
		assert.Contains(t, d.failure(t, zoneCase).Backtrace, zonePlace)
	})

	t.Run("a leak", func(t *testing.T) {
		d.plant(t, zoneFile, zoneLine, "dapl_os_alloc(24);")
		leak := d.make(t, "daploucm").failure(t, zoneCase)
		assert.Equal(t, "ledger: heap blocks made in dat_pz_create outlive the adapter", leak.Signature)
		assert.EqualValues(t, 24, leak.Block)
		assert.Regexp(t, `dapl_os_alloc at .*, from dapl_pz_create at \S*`+zonePlace, leak.Backtrace)
	})

	t.Run("a lost export", func(t *testing.T) {
		for _, loss := range []struct{ file, from, to, signature string }{
			{"dat/udat/libdat2.map", "dat_srq_resize;", "", "dat_srq_resize is lost"},
			{"dat/udat/libdat2.map", "dat_strerror;", "", "dat_strerror is lost"},
			{"dapl/udapl/libdaploucm.map", "dat_provider_init;", "", "dat_provider_init is lost"},
			{"dapl/udapl/libdaploucm.map", "2.0", "3.0", "dat_provider_init has lost its version"},
			{"Makefile", "-version-info 2:0:0 $(daploucm", "-version-info 3:0:0 $(daploucm", "soname: got libdaploucm.so.3"},
		} {
			t.Run(loss.signature, func(t *testing.T) {
				d.edit(t, loss.file, func(text string) string { return strings.Replace(text, loss.from, loss.to, 1) })
				d.must(t, "rm dat/udat/libdat2.la dapl/udapl/libdaploucm.la")
				assert.Equal(t, loss.signature, d.make(t, "daploucm").failure(t, "^abi/|"+zoneCase).Signature)
			})
		}
		d.must(t, "rm dat/udat/libdat2.la dapl/udapl/libdaploucm.la")
	})

	t.Run("a larger structure", func(t *testing.T) {
		d.plant(t, "dapl/openib_ucm/dapl_ib_util.h", 82, "long added[2];")
		run := d.make(t, "daploucm").check(t, 0, "--run", "^lifecycle/ud-(safe-order|passive-cm-only|cm-free-returns)")
		for _, c := range run.Results {
			assert.Equal(t, result.Known, c.Verdict, c.Case)
		}
	})
}

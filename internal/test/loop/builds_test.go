//go:build mutants

package loop

import (
	"flag"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/result/known"
	"github.com/daplharness/dtestx/internal/test/reference"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

var cases = flag.String("cases", "^(abi|ext|pz|srq)/|^ia/second-open|^connect/(dup|private-data)|^fault/call-open",
	"the cases to run on each unchanged build")

// judgedAsTheRelease requires that an unchanged build shows no new bug, and hides no known one.
func judgedAsTheRelease(t *testing.T, d tree, traits harness.Traits) {
	run := d.check(t, 0, "--run", *cases)
	assert.Zero(t, result.Count(run.Results)[result.Fixed])
	assert.Equal(t, traits, run.Environment.Providers[0].Traits)
}

const sanitizers = "-fsanitize=address,undefined"

func TestSanitizers(t *testing.T) {
	d := newTree(t).configure(t, "", sanitizers).make(t, "daploucm")
	judgedAsTheRelease(t, d, harness.ASan|harness.UBSan)
	d.must(t, "dtestx audit --sim --build . -- %s %s /usr/bin/dtestx /usr/bin/dtestx -P soft-ucm",
		testenv.ListenFirst(t), testenv.TwoSides(t))
	d.check(t, 0, "--run", zoneCase, "--wrap", "gdb -batch -ex run")
	for _, bug := range []struct{ code, signature string }{
		{"{ volatile char *p = dapl_os_alloc(9); p[9]; }", "AddressSanitizer: heap-buffer-overflow in dat_pz_create"},
		{"{ char a[4]; volatile int n = 5; memset(a, 0, n); }", "AddressSanitizer: stack-buffer-overflow in dat_pz_create"},
		{"{ volatile int n = 2147483647; n += 1; }", "UndefinedBehaviorSanitizer: signed-integer-overflow in dapl_pz_"},
		{"{ char *p = malloc(9); free(p); *(volatile char *)p; }", "freed in dat_pz_create, then used in dat_pz_create"},
		{"*(volatile int *)0 = 1;", "crash: SIGSEGV in dat_pz_create"},
	} {
		t.Run(bug.signature, func(t *testing.T) {
			d.plant(t, zoneFile, zoneLine, bug.code)
			failure := d.make(t, "daploucm").failure(t, zoneCase)
			assert.Contains(t, failure.Signature, bug.signature)
			assert.Contains(t, failure.Backtrace, zonePlace)
		})
	}
}

func TestCoverage(t *testing.T) {
	d := newTree(t).configure(t, "--disable-cma --disable-ucm", "--coverage").make(t, "daploscm")
	judgedAsTheRelease(t, d, harness.Coverage)
	for _, unit := range []string{"dapl_pz_create", "dat_api"} {
		d.must(t, `gcov -n "$(find . -name '*-%s.gcda')" | grep -q 'Lines executed:[1-9]'`, unit)
	}
}

func TestOptions(t *testing.T) {
	t.Run("counters", func(t *testing.T) {
		judgedAsTheRelease(t, newTree(t).configure(t, "--enable-counters", "").make(t, "daplofa"), harness.Counters)
	})
	t.Run("counters and debug", func(t *testing.T) {
		d := newTree(t).configure(t, "--enable-counters --enable-debug", "").make(t, "daploscm")
		judgedAsTheRelease(t, d, harness.Counters|harness.Debug)
		d.check(t, 1, "--finding", "counters-srq-crash")
	})
	t.Run("no extensions", func(t *testing.T) {
		d := newTree(t).configure(t, "--enable-ext-type=none", "").make(t, "daploscm")
		assert.Equal(t, "dapl_extensions is lost", d.failure(t, "").Signature)
		assert.Contains(t, d.shell(t, "dtestx pair --build . -P soft-scm").Stderr, "which was not built into it")
	})
	t.Run("no check for libraries", func(t *testing.T) {
		d := newTree(t).configure(t, "--disable-libcheck", "").make(t, "daploscm")
		assert.Equal(t, "dat_cr_accept: DAT_INTERNAL_ERROR", d.failure(t, "^ia/ethernet$").Signature)
	})
}

// The lane of the reference providers makes plain builds, in which these findings cannot show.
func TestRepairsOfWhatOnlySomeBuildsShow(t *testing.T) {
	repairs, err := reference.Load(filepath.Join(testenv.Root(t), "reference", "repairs"))
	require.NoError(t, err)
	series, err := repairs.On(source(t))
	require.NoError(t, err)
	d := tree(filepath.Join(t.TempDir(), "reference"))
	require.NoError(t, series.Build(t.Context(), string(d), "Makefile"))
	d.configure(t, "--enable-counters --enable-debug", sanitizers).make(t, "daploucm", "daploscm")
	set, err := known.Load()
	require.NoError(t, err)
	for _, finding := range set.Findings() {
		if !finding.Retired && finding.Matches[0].Build != 0 {
			t.Run(finding.ID, func(t *testing.T) { d.check(t, 0, "--finding", finding.ID) })
		}
	}
}

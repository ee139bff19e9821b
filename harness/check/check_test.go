package check_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness/check"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

// programVariable turns this test binary into one of the programs below.
const programVariable = "DTESTX_TEST_PROGRAM"

var programs = map[string]func(){
	"example": ExampleMain,
	"failing": func() {
		check.Main(check.Case{Name: "acme/careless", Rule: "It closes.", Basis: "robustness", Run: func(t check.T) {
			_, err := dapl.Open(t.Provider().Name)
			t.Must(err)
			t.Step("count")
			check.Equal(t, "answer", 42, 41)
		}})
	},
	"misnamed": func() { check.Main(check.Case{Name: "Acme"}) },
}

func TestMain(m *testing.M) {
	if program := programs[os.Getenv(programVariable)]; program != nil {
		program()
	}
	os.Exit(m.Run())
}

func run(t *testing.T, program string, flags ...string) testenv.Ran {
	cmd := testenv.Command(t, os.Args[0], append([]string{"check", "--run", "^acme/"}, flags...)...)
	cmd.Env = append(os.Environ(), programVariable+"="+program)
	return testenv.Run(t, cmd)
}

func TestTheExamplePassesOnEveryProvider(t *testing.T) {
	ran := run(t, "example")
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Regexp(t, `PASSED: 3 results .* 3 pass`, ran.Stdout)
}

func TestAnOutsideCaseGetsTheLedgerKnownFindingsAndReports(t *testing.T) {
	draft := filepath.Join(t.TempDir(), "known.toml")
	ran := run(t, "failing", "-P", "soft-scm", "--write-known", draft, "--json", "-")
	assert.Equal(t, 1, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stdout, `"signature": "count: answer: got 41"`)
	assert.Contains(t, ran.Stdout, `"signature": "ledger: the program exited without closing an IA"`)

	ran = run(t, "failing", "-P", "soft-scm", "--known", draft)
	assert.Zero(t, ran.Status, "%s", ran)
	assert.Contains(t, ran.Stdout, "1 known")
}

func TestABadDeclarationIsExit2(t *testing.T) {
	ran := run(t, "misnamed")
	assert.Equal(t, 2, ran.Status)
	assert.Contains(t, ran.Stderr, "the name is not area/behaviour")
}

package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestTheLedgerKeepsAProviderMappedUntilItsThreadsHaveLeft(t *testing.T) {
	t.Parallel()
	slow := testenv.CC(t, "testdata/audit/slow_unlock.c", "-shared", "-fPIC", "-ldl")
	program := testenv.CC(t, "testdata/audit/adapter.c", "-ldat2")
	report, ran := audited(t, "--sim", "--", "sh", "-c", `LD_PRELOAD="$LD_PRELOAD:$0" exec "$1" soft-scm close`, slow,
		program)
	assert.Zero(t, ran.Status, ran)
	assert.Empty(t, report.Findings)
}

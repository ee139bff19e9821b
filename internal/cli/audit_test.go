package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/test/testenv"
)

func TestAuditThatSawNothingIsNotClean(t *testing.T) {
	t.Parallel()
	ran := testenv.Dtestx(t, "audit", "--", "sh", "-c", "/bin/true; /bin/true; :")
	assert.Equal(t, 2, ran.Status, ran)
	assert.Contains(t, ran.Stdout, "saw 3 processes, of which 0 opened a device")

	ran = testenv.Dtestx(t, "audit", "--", "sh", "-c", "exit 7")
	assert.Equal(t, 7, ran.Status, "the command's own status comes first")

	ran = testenv.Dtestx(t, "audit", "--merge", t.TempDir())
	assert.Equal(t, 2, ran.Status, ran)
	assert.Contains(t, ran.Stdout, "there are no records")
}

func TestAuditOfAProcessThatStillRunsIsNotClean(t *testing.T) {
	t.Parallel()
	// The shell ends once the watcher has opened the device and printed its first line.
	script := `cd "$1" && mkfifo out && { ibv_asyncwatch >out 2>&1 & echo $! >pid; read -r line <out; }`
	dir := t.TempDir()
	ran := testenv.Dtestx(t, "audit", "--sim", "--", "sh", "-c", script, "sh", dir)
	assert.Zero(t, testenv.Run(t, testenv.Command(t, "sh", "-c", `kill $(cat "$1/pid")`, "sh", dir)).Status)
	assert.Equal(t, 2, ran.Status, ran)
	assert.Contains(t, ran.Stdout, "outlives the command")
}

func TestAuditRefusesBadUsageBeforeRunning(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	marker, file := filepath.Join(dir, "ran"), filepath.Join(dir, "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	for message, flags := range map[string][]string{
		"--profile needs --sim":    {"--profile", "ethernet"},
		"needs --sim: only call":   {"--fault", "drop:rtu:1"},
		`cannot fail "ibv_nope"`:   {"--fault", "fail:ibv_nope:1"},
		"--out has an empty value": {"--out", ""},
		"not a directory":          {"--out", filepath.Join(file, "records")},
		"--merge runs nothing":     {"--merge", dir, "--sim"},
		"not a folder of records":  {"--merge", dir},
		"missing":                  {"--json", filepath.Join(dir, "missing", "audit.json")},
	} {
		ran := testenv.Dtestx(t, append(append([]string{"audit"}, flags...), "--", "touch", marker)...)
		assert.Equal(t, 2, ran.Status, ran)
		assert.Contains(t, ran.Stderr, message)
		assert.NoFileExists(t, marker)
	}
	assert.Contains(t, testenv.Dtestx(t, "audit").Stderr, "audit needs a command")
}

func TestAuditsShareAFolderAndMerge(t *testing.T) {
	t.Parallel()
	program, records := verbsProgram(t), filepath.Join(t.TempDir(), "job records")
	for _, twin := range []string{"faulty", "faulty", "clean"} {
		own, _ := audited(t, "--sim", "--out", records, "--", program, "twice-ah", twin)
		assert.Equal(t, 1, own.Users, "an audit reports on its own processes")
		assert.Equal(t, twin == "faulty", len(own.Findings) > 0)
	}
	files, err := filepath.Glob(filepath.Join(records, "*.ledger"))
	require.NoError(t, err)
	assert.Len(t, files, 3)

	merged, ran := audited(t, "--merge", records, records+"/.")
	assert.Equal(t, 1, ran.Status, ran)
	assert.Equal(t, 3, merged.Users)
	require.Len(t, merged.Findings, 1)
	assert.EqualValues(t, 2, merged.Findings[0].Count)
	assert.Len(t, merged.Findings[0].Processes, 2)

	require.NoError(t, os.Truncate(files[0], 5000))
	ran = testenv.Dtestx(t, "audit", "--merge", records)
	assert.Equal(t, 2, ran.Status, ran)
	assert.Contains(t, ran.Stderr, filepath.Base(files[0])+": the record is cut short")
}

func TestAuditKeepsRecordsWhenItIsKilled(t *testing.T) {
	t.Parallel()
	records := t.TempDir()
	ran := testenv.Dtestx(t, "audit", "--sim", "--out", records, "--", "sh", "-c", `"$0" twice-qp faulty; kill -9 $PPID`,
		verbsProgram(t))
	require.Equal(t, -1, ran.Status, ran)
	merged, _ := audited(t, "--merge", records)
	assert.Equal(t, []string{"QP destroyed twice: in the application, then in the application"},
		signaturesOf(merged.Findings))
}

func TestAuditInjectsCallFaults(t *testing.T) {
	t.Parallel()
	program := verbsProgram(t)
	failed, ran := audited(t, "--sim", "--fault", "fail:ibv_create_cq:2", "--", program, "none", "clean")
	assert.Equal(t, 9, ran.Status, ran)
	assert.Contains(t, ran.Stderr, "Cannot allocate memory")
	require.Len(t, failed.Records[0].Faults, 1)
	assert.EqualValues(t, 1, failed.Records[0].Faults[0].Fired)

	_, ran = audited(t, "--sim", "--fault", "fail:ibv_create_cq:3", "--", program, "none", "clean")
	assert.Equal(t, 1, ran.Status, ran)
	assert.Contains(t, ran.Stderr, "never fired: fail:ibv_create_cq:3")
}

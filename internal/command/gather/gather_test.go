package gather

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

const oneCase = "^pz/query$"

type unpacked map[string][]byte

func unpack(t *testing.T, path string) unpacked {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	plain, err := gzip.NewReader(file)
	require.NoError(t, err)
	files := unpacked{}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		require.NoError(t, err)
		require.True(t, filepath.IsLocal(header.Name), header.Name)
		_, name, _ := strings.Cut(header.Name, "/")
		files[name], err = io.ReadAll(archive)
		require.NoError(t, err)
	}
}

func decoded[T any](t *testing.T, files unpacked, name string) (value T) {
	require.NoError(t, json.Unmarshal(files[name], &value), name)
	return value
}

func (u unpacked) cases(t *testing.T, name string) []result.Case {
	return decoded[result.Run[result.Case]](t, u, name).Results
}

func useRegistry(t *testing.T, libraries map[string]string) (text string) {
	for name, library := range libraries {
		text += fmt.Sprintf("%s u2.0 nonthreadsafe default %s dapl.2.0 \"soft0 1\" \"\"\n", name, library)
	}
	path := filepath.Join(t.TempDir(), "dat.conf")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	t.Setenv("DAT_OVERRIDE", path)
	return text
}

func inSim(t *testing.T, args ...string) (testenv.Ran, unpacked) {
	path := filepath.Join(t.TempDir(), "out.tar.gz")
	gather := []string{"sim", "--profile", "small", "--", testenv.Binary(t), "gather", "--run", oneCase, "-o", path}
	ran := testenv.Dtestx(t, append(gather, args...)...)
	require.Zero(t, ran.Status, ran)
	return ran, unpack(t, path)
}

func TestTheUsableEntriesAreGatheredAndListed(t *testing.T) {
	registry := useRegistry(t, map[string]string{"rack": "libdaploucm.so.2", "stale": "libgone.so.2"})
	t.Setenv("DAPL_ACK_RETRY", "6")
	t.Setenv("I_MPI_FABRICS", "shm:dapl")
	t.Setenv("SITE_PRIVATE", "nobody-elses-business")
	ran, files := inSim(t)

	manifest := decoded[bundle](t, files, manifestName)
	assert.Equal(t, 1, manifest.Format)
	assert.Empty(t, manifest.Stopped)
	assert.Contains(t, ran.Stdout, manifest.Notice)
	assert.Len(t, files, len(manifest.Files)+1)
	for _, file := range manifest.Files {
		assert.Contains(t, ran.Stdout, file.String())
		assert.Empty(t, file.Error, file.Name)
		assert.NotEmpty(t, files[file.Name], file.Name)
		assert.NotContains(t, string(files[file.Name]), "nobody-elses-business", file.Name)
		assert.NotContains(t, file.Name, "stale")
	}

	assert.Equal(t, registry, string(files["dat.conf"]))
	assert.Subset(t, decoded[map[string]string](t, files, "settings.json"),
		map[string]string{"DAPL_ACK_RETRY": "6", "I_MPI_FABRICS": "shm:dapl"})
	assert.Contains(t, string(files["limits.txt"]), "Max locked memory")
	installed := decoded[versions](t, files, "versions.json")
	assert.Regexp(t, `^glibc 2\.\d+`, installed.Glibc)
	for _, name := range []string{"libdat2.so.2", "libdaploucm.so.2", "libibverbs.so.1"} {
		assert.FileExists(t, installed.Libraries[name].Path, name)
	}
	found := decoded[[]device.Attributes](t, files, "devices.json")
	require.Len(t, found, 1)
	assert.Subset(t, found[0].Device, map[string]string{"max_qp_wr": "512", "max_sge": "4", "fw_ver": "1.0.0"})
	assert.Equal(t, fmt.Sprint(16<<20), found[0].Ports[0]["max_msg_sz"])

	assert.NotEmpty(t, files.cases(t, "provider-rack/pair-ud.json")[0].Ranks[0].Ledger)
	checked := files.cases(t, "provider-rack/check.json")
	require.Len(t, checked, 1)
	assert.Equal(t, "pz/query", checked[0].Case)
}

func TestAProviderThatCrashesOrIsMissingKeepsBackNoOther(t *testing.T) {
	useRegistry(t, map[string]string{"dies": testenv.CC(t, "testdata/dies.c", "-shared", "-fPIC")})
	_, files := inSim(t, "-P", "dies", "-P", "../../none", "-P", "soft-scm")
	assert.Contains(t, string(files["provider-dies/pair.txt"]), "SIGABRT")
	assert.Contains(t, string(files["provider-..%2F..%2Fnone/check.txt"]), "../../none")
	assert.Len(t, files.cases(t, "provider-soft-scm/check.json"), 1)
}

func TestAHostWithNoUsableEntryIsGathered(t *testing.T) {
	useRegistry(t, map[string]string{"stale": "libgone.so.2"})
	ran, files := inSim(t)
	assert.Contains(t, ran.Stdout, "No entry of dat.conf is usable")
	assert.Contains(t, string(files["doctor.txt"]), "libgone.so.2")
}

func TestCtrlCWritesWhatThereIs(t *testing.T) {
	useRegistry(t, nil)
	path := filepath.Join(t.TempDir(), "out.tar.gz")
	cmd := testenv.Command(t, testenv.Binary(t), "gather", "-P", "soft-ucm", "-o", path)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.Contains(lines.Text(), "pair-ud.json") {
			require.NoError(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT))
		}
	}
	require.EqualError(t, cmd.Wait(), "exit status 130")
	files := unpack(t, path)
	assert.Equal(t, "interrupted by SIGINT", decoded[bundle](t, files, manifestName).Stopped)
	assert.NotEmpty(t, files.cases(t, "provider-soft-ucm/pair.json"))
}

func TestMistakesAreRefusedAtTheStart(t *testing.T) {
	useRegistry(t, nil)
	for cause, args := range map[string][]string{
		"does not exist":    {"-o", filepath.Join(t.TempDir(), "missing", "out.tar.gz")},
		"is a directory":    {"-o", t.TempDir()},
		"which is an input": {"-o", os.Getenv("DAT_OVERRIDE")},
		"no case":           {"-o", os.DevNull, "--run", "^nothing$"},
		"given twice":       {"-o", os.DevNull, "-P", "a", "-P", "a"},
	} {
		ran := testenv.Dtestx(t, append([]string{"gather"}, args...)...)
		assert.Equal(t, 2, ran.Status, ran)
		assert.Contains(t, ran.Stderr, cause)
		assert.Empty(t, ran.Stdout, cause)
	}
}

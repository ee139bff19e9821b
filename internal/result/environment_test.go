package result

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/harness"
)

func link(t *testing.T, buildID string) string {
	path := filepath.Join(t.TempDir(), "lib.so")
	output, err := exec.Command("cc", "-shared", "-xc", os.DevNull, "-Wl,--build-id="+buildID, "-o", path).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return path
}

func TestDescribeIdentifiesBuilds(t *testing.T) {
	unmarked := link(t, "none")
	content, err := os.ReadFile(unmarked)
	require.NoError(t, err)
	info := Describe(harness.Provider{Software: true}, link(t, "0x0123456789abcdef"), unmarked)
	assert.Equal(t, "0123456789abcdef", info.BuildID)
	assert.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256(content)), info.DATBuildID)
	_, err = BuildID("testdata/schema1.json")
	assert.ErrorContains(t, err, "not an ELF file")
}

func TestCollectNamesTheKernel(t *testing.T) {
	want, err := exec.Command("uname", "-sr").Output()
	require.NoError(t, err)
	assert.Equal(t, strings.TrimSpace(string(want)), Collect("1").Kernel)
}

func TestHardwareComesFromSysfs(t *testing.T) {
	sysfs := t.TempDir()
	require.NoError(t, os.Mkdir(sysfs+"/mlx4_0", 0o700))
	require.NoError(t, os.WriteFile(sysfs+"/mlx4_0/hca_type", []byte("MT4099\n"), 0o600))
	require.NoError(t, os.WriteFile(sysfs+"/mlx4_0/fw_ver", []byte("2.42.5000\n"), 0o600))
	assert.Equal(t, "MT4099, firmware 2.42.5000", hardware(sysfs, "mlx4_0 1"))
	assert.Empty(t, hardware(sysfs, "ib0 0"))
}

package debuginfo_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/host/debuginfo"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

const (
	buildID = "0123456789abcdef"
	marked  = `^inner at /\S+/sample.c:5, from outer at /\S+/sample.c:11$`
)

// placeAfter builds the sample, runs a script on it as $0, and looks up the marked instruction.
func placeAfter(t *testing.T, script, id string, flags ...string) string {
	library := testenv.CC(t, append([]string{"testdata/sample.c", "-shared", "-fPIC"}, flags...)...)
	address := debuginfo.Of(filepath.Dir(library)+"/./sample", "").Address("mark")
	require.NotZero(t, address)
	cmd := testenv.Command(t, "sh", "-ec", script, library)
	cmd.Dir = filepath.Dir(library)
	ran := testenv.Run(t, cmd)
	require.Zero(t, ran.Status, "%s", ran)
	t.Setenv(debuginfo.FoldersVariable, cmd.Dir+"/root")
	return debuginfo.Of(library, id).At(address).String()
}

func TestEachFormOfDebugInformation(t *testing.T) {
	for _, flag := range []string{"-gdwarf-4", "-gdwarf-5", "-gz", "-O0", "-ffunction-sections", "-flto"} {
		assert.Regexp(t, marked, placeAfter(t, ":", "", flag), flag)
	}
}

func TestSeparateDebugFiles(t *testing.T) {
	const split, link = `objcopy --only-keep-debug $0 d; strip $0; `, `objcopy --add-gnu-debuglink=d $0; `
	const withID = "-Wl,--build-id=0x" + buildID
	for _, script := range []string{
		split + link,
		split + link + "mkdir .debug; mv d .debug",
		split + link + `mkdir -p "root$PWD"; mv d "root$PWD"`,
		split + "mkdir -p root/.build-id/01; mv d root/.build-id/01/23456789abcdef.debug",
	} {
		assert.Regexp(t, marked, placeAfter(t, script, buildID, withID), script)
	}
	assert.Regexp(t, marked, placeAfter(t, split+link, "", "-Wl,--build-id=none"))
	assert.Equal(t, "mark", placeAfter(t, split+link+"echo >>d", "", "-Wl,--build-id=none"), "the checksum differs")
	assert.Equal(t, "mark", placeAfter(t, split, buildID, withID))
	assert.Empty(t, placeAfter(t, ":", "fedcba9876543210", withID), "the file was built again since")
}

func TestAFileThatIsNoLibraryTellsNothing(t *testing.T) {
	for _, path := range []string{"testdata/sample.c", "testdata", "absent", os.DevNull} {
		assert.Zero(t, debuginfo.Of(path, "").At(1))
	}
}

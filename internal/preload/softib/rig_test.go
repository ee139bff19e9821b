package softib_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/preload/fault"
	"github.com/daplharness/dtestx/internal/preload/native"
	"github.com/daplharness/dtestx/internal/preload/softib"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

var (
	sanitizer = flag.String("sanitize", "", "build the C with this sanitizer: address, undefined or thread")
	fullScale = flag.Bool("full", false, "run the scale and robustness tests at full size")
)

var runtimes = map[string]string{"address": "libasan.so", "undefined": "libubsan.so", "thread": "libtsan.so"}

// buildDir holds what build makes.
var buildDir string

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "softib-test-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(buildDir) }()
	m.Run()
}

// built is the program of scenarios in testdata, and the libraries to preload.
type built struct{ scenarios, preload string }

var build = sync.OnceValues(func() (built, error) {
	var made built
	var err error
	if *sanitizer == "" {
		made.preload, err = softib.Library.Path()
	} else {
		made.preload, err = buildSanitized()
	}
	if err != nil {
		return built{}, err
	}
	made.scenarios, err = buildProgram("scenarios", "testdata/*.c")
	return made, err
})

func strictFlags() []string {
	if *sanitizer == "" {
		return []string{"-Werror"}
	}
	return []string{"-Werror", "-fsanitize=" + *sanitizer, "-fno-sanitize-recover=all", "-fno-omit-frame-pointer"}
}

func buildProgram(name, pattern string) (string, error) {
	sources, err := filepath.Glob(pattern)
	if err != nil {
		return "", err
	}
	path := filepath.Join(buildDir, name)
	_, err = compile(slices.Concat([]string{"-std=gnu11", "-O1", "-g", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-o", path},
		strictFlags(), sources, []string{"-libverbs", "-lrdmacm", "-lefa", "-lmlx5"})...)
	return path, err
}

// buildSanitized puts the sanitizer's runtime first, so that programs built without it work too.
func buildSanitized() (preload string, err error) {
	library := filepath.Join(buildDir, "libsoftib.so")
	if err := softib.Library.Build(library, strictFlags()...); err != nil {
		return "", err
	}
	runtime, err := compile("-print-file-name=" + runtimes[*sanitizer])
	return runtime + ":" + library, err
}

func compile(args ...string) (string, error) {
	command := append(native.Compiler(), args...)
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

func newFabric(t *testing.T, options softib.Options) *softib.Fabric {
	t.Helper()
	fabric, err := softib.Create(options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, fabric.Close()) })
	return fabric
}

func wires(t *testing.T, spec string) []fault.Wire {
	t.Helper()
	plan, err := fault.Parse(spec)
	require.NoError(t, err)
	return plan.Wire
}

// preloaded prepares a program with the library loaded, and with more settings.
func preloaded(t *testing.T, env []string, program ...string) *exec.Cmd {
	t.Helper()
	made, err := build()
	require.NoError(t, err)
	args := slices.Concat([]string{"env", "LD_PRELOAD=" + made.preload}, env, program)
	if *sanitizer != "" {
		// Older sanitizers cannot live with the address randomisation of newer kernels.
		args = append([]string{"setarch", "--addr-no-randomize", "env", "TSAN_OPTIONS=atexit_sleep_ms=0"}, args...)
	}
	return testenv.Command(t, args[0], args[1:]...)
}

func scenario(t *testing.T, env []string, name string, argument int) *exec.Cmd {
	t.Helper()
	made, err := build()
	require.NoError(t, err)
	return preloaded(t, env, made.scenarios, name, strconv.Itoa(argument))
}

// step is a scenario and its argument.
type step struct {
	name     string
	argument int
}

// playAll gives each step a fabric of its own.
func playAll(t *testing.T, profile string, steps []step) {
	t.Helper()
	for _, each := range steps {
		t.Run(each.name, func(t *testing.T) {
			t.Parallel()
			play(t, newFabric(t, softib.Options{Profile: profile}).Env(), each.name, each.argument)
		})
	}
}

// play runs a scenario, which must succeed in silence, and returns what it printed.
func play(t *testing.T, env []string, name string, argument int) string {
	t.Helper()
	ran := testenv.Run(t, scenario(t, env, name, argument))
	require.Zero(t, ran.Status, "%s", ran)
	require.Empty(t, ran.Stderr)
	return strings.TrimSpace(ran.Stdout)
}

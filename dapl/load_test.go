package dapl_test

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/dapl"
)

func TestEveryConsumerFunctionOfLibdatIsBound(t *testing.T) {
	require.NoError(t, dapl.Load())
	path := regexp.MustCompile(`/\S*/libdat2\.so\S*`).Find(ok(os.ReadFile("/proc/self/maps"))(t))
	library := ok(elf.Open(string(path)))(t)
	defer func() { assert.NoError(t, library.Close()) }()
	var sources string
	for _, entry := range ok(os.ReadDir("."))(t) {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			sources += string(ok(os.ReadFile(name))(t))
		}
	}

	// Providers call the first two. The third is behind every dat_ib_* macro.
	notForConsumers := []string{"dat_registry_add_provider", "dat_registry_remove_provider", "dat_extension_op"}
	exported := 0
	for _, symbol := range ok(library.DynamicSymbols())(t) {
		if symbol.Section != elf.SHN_UNDEF && strings.HasPrefix(symbol.Name, "dat_") &&
			!slices.Contains(notForConsumers, symbol.Name) {
			exported++
			assert.True(t, strings.Contains(sources, `"`+symbol.Name+`"`), "%s has no binding", symbol.Name)
		}
	}
	assert.Greater(t, exported, 60)
}

func TestALibraryThatCannotBeUsedIsAnError(t *testing.T) {
	if os.Getenv("DAPL_TEST_LOAD") != "" {
		_, err := dapl.Open("soft-ucm")
		fmt.Println(err)
		fmt.Println(dapl.As[dapl.PZ](0).HandleType())
		return
	}
	for library, cause := range map[string]string{
		"/nonexistent/libdat2.so": "/nonexistent/libdat2.so", "libm.so.6": "libm.so.6 .*dat_",
	} {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "DAPL_TEST_LOAD=1", dapl.LibraryEnv+"="+library)
		output, err := child.CombinedOutput()
		require.NoError(t, err, "%s", output)
		assert.Regexp(t, "cannot load libdat2: .*"+cause, string(output))
		assert.Contains(t, string(output), "use of a closed object")
	}
}

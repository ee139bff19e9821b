package launch

import (
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/daplbuild"
	"github.com/daplharness/dtestx/internal/preload/native"
)

// asanOptions leave leaks and fatal signals to the ledger, so that they are signed as in any other build.
const asanOptions = "verify_asan_link_order=0:detect_leaks=0:detect_odr_violation=0:allocator_may_return_null=1:" +
	"handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0:print_legend=0"

// prependOptions puts defaults ahead of the caller's options, which therefore win.
func (e environment) prependOptions(name, options, separator string) {
	e[name] = strings.TrimSuffix(options+separator+e[name], separator)
}

// useSanitizers preloads the runtimes that some libraries need. They go last: the ledger must see who
// calls the C library, and the runtime must be what it calls next.
func (e environment) useSanitizers(audited bool, libraries ...string) error {
	runtimes, err := daplbuild.Runtimes(native.Compiler(), libraries...)
	if err != nil || len(runtimes) == 0 {
		return err
	}
	others := slices.DeleteFunc(e.preloads(), func(path string) bool { return slices.Contains(runtimes, path) })
	e[preloadVariable] = strings.Join(append(others, runtimes...), ":")
	if daplbuild.TraitsOf(libraries...)&harness.ASan != 0 {
		e.prependOptions(asanVariable, asanOptions, ":")
	}
	if !audited { // Nothing else would notice a report.
		e.prependOptions("UBSAN_OPTIONS", "halt_on_error=1:print_stacktrace=1", ":")
	}
	return nil
}

package diagnose

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/host/solib"
)

// providerEntryPoint is the function that libdat2 calls in a provider.
const providerEntryPoint = "dat_provider_init"

// unloadable says why a library cannot serve as a provider, or is nil.
func unloadable(library string) *Finding {
	path, found := solib.Find(library)
	if !found {
		return &Finding{Cause: library + " is not installed", Fix: "install it (Debian: libdapl2; Red Hat: dapl)"}
	}
	const fix = "name a provider's shared object, such as dapl/udapl/.libs/libdaploucm.so.2 in a DAPL build"
	object, err := elf.Open(path)
	if err != nil {
		return &Finding{Cause: fmt.Sprintf("%s is not a shared object: %v", path, err), Fix: fix}
	}
	defer func() { _ = object.Close() }()
	symbols, _ := object.DynamicSymbols()
	isEntryPoint := func(s elf.Symbol) bool { return s.Name == providerEntryPoint && s.Section != elf.SHN_UNDEF }
	if !slices.ContainsFunc(symbols, isEntryPoint) {
		return &Finding{Cause: fmt.Sprintf("%s is not a DAT provider: it has no %s", path, providerEntryPoint), Fix: fix}
	}
	isUnbuilt := func(s elf.Symbol) bool { return strings.HasPrefix(s.Name, "dapl") && s.Section == elf.SHN_UNDEF }
	if at := slices.IndexFunc(symbols, isUnbuilt); at >= 0 {
		return &Finding{Cause: fmt.Sprintf("%s calls %s, which was not built into it", path, symbols[at].Name),
			Fix: "build it with all its sources; in dapl 2.1.10, --enable-ext-type=none leaves out some that it needs"}
	}
	runPath, _ := object.DynString(elf.DT_RUNPATH)
	rPath, _ := object.DynString(elf.DT_RPATH)
	if len(runPath)+len(rPath) > 0 {
		return nil // It has places of its own to look in.
	}
	needed, _ := object.ImportedLibraries()
	for _, name := range needed {
		if _, found := solib.Find(name); !found {
			return &Finding{Cause: fmt.Sprintf("%s needs %s, which is not installed", path, name),
				Fix: "install it, or add its folder to LD_LIBRARY_PATH"}
		}
	}
	return nil
}

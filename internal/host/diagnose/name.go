package diagnose

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/solib"
)

// SoftNames are the built-in providers on the software fabric.
var SoftNames = []string{"soft-ucm", "soft-scm", "soft-cma"}

// Select returns the entry that libdat2 would open for name, or says why there is none: it is the
// first that dat_ia_open can find and whose library exists.
func Select(file *datconf.File, name string) (datconf.Entry, error) {
	return choose(file, name, true)
}

// SelectAnyLibrary is Select for a caller who replaces the entry's library.
func SelectAnyLibrary(file *datconf.File, name string) (datconf.Entry, error) {
	return choose(file, name, false)
}

// Name is the error of Select.
func Name(file *datconf.File, name string) error {
	_, err := Select(file, name)
	return err
}

// Warnings describes the repairs that the entry needed, which other DAT programs do not make.
func Warnings(file *datconf.File, entry datconf.Entry) []string {
	var warnings []string
	for _, problem := range file.Problems {
		if problem.Repaired && (problem.Line == 0 || problem.Line == entry.Line) {
			warnings = append(warnings, Printable(fmt.Sprintf("%s; dtestx uses a cleaned copy; %s", problem, problem.Fix())))
		}
	}
	return warnings
}

// OfProblem restates a faulty line as a finding.
func OfProblem(problem datconf.Problem) *Finding {
	cause := fmt.Sprintf("%s; %s", problem.Cause, problem.Effect)
	return &Finding{Where: problem.Where(), Cause: cause, Fix: problem.Fix()}
}

func choose(file *datconf.File, name string, needLibrary bool) (datconf.Entry, error) {
	entries := file.Named(name)
	for _, entry := range entries {
		if !entry.Openable() || needLibrary && Library(file, entry) != nil {
			continue
		}
		if finding := params(file, entry); finding != nil {
			return datconf.Entry{}, withAlternatives(file, name, finding)
		}
		return entry, nil
	}
	return datconf.Entry{}, withAlternatives(file, name, whyNone(file, name, entries))
}

func whyNone(file *datconf.File, name string, entries []datconf.Entry) *Finding {
	if i := slices.IndexFunc(entries, datconf.Entry.Openable); i >= 0 {
		return Library(file, entries[i])
	}
	for _, problem := range file.Problems {
		if problem.Name == name && !problem.Repaired {
			return OfProblem(problem)
		}
	}
	if len(entries) > 0 {
		return Entry(file, entries[0])
	}
	finding := &Finding{Cause: fmt.Sprintf("no provider is named %.300q in %s", name, file.Path)}
	if file.Missing {
		finding.Cause += ", which does not exist"
	}
	names := slices.Clone(SoftNames)
	for _, entry := range file.Entries {
		names = append(names, entry.Name)
	}
	if near := nearest(name, names); near != "" {
		finding.Fix = fmt.Sprintf("did you mean %s?", near)
	}
	return finding
}

// withAlternatives adds the names that may work: those with a sound line whose device sysfs shows.
func withAlternatives(file *datconf.File, name string, finding *Finding) *Finding {
	var names []string
	for _, entry := range file.Entries {
		if entry.Name != name && !slices.Contains(names, entry.Name) && devicePresent(entry) && Entry(file, entry) == nil {
			names = append(names, entry.Name)
		}
	}
	advice := "without hardware, use -P " + strings.Join(SoftNames, ", ")
	if len(names) > 0 {
		advice = fmt.Sprintf("entries for this host's devices: %s\n%s", List(names), advice)
	}
	finding.Fix = strings.TrimPrefix(finding.Fix+"\n"+advice+"; "+Command("doctor")+" tries every entry", "\n")
	return finding
}

// sysClass is where the kernel lists devices.
var sysClass = "/sys/class"

func devicePresent(entry datconf.Entry) bool {
	name, _, _ := datconf.SplitParams(entry.Params)
	path := filepath.Join(sysClass, "infiniband", name)
	if datconf.KindOf(entry.Library) == harness.CMA {
		if devices, _ := os.ReadDir(filepath.Join(sysClass, "infiniband")); len(devices) == 0 {
			return false
		}
		path = filepath.Join(sysClass, "net", name)
	}
	_, err := os.Stat(path)
	return name != "" && err == nil
}

// Entry says what is wrong with a well-formed line, as far as files can tell. It is nil if nothing is.
func Entry(file *datconf.File, entry datconf.Entry) *Finding {
	var cause string
	switch {
	case len(entry.Name) > datconf.MaxName:
		cause := fmt.Sprintf("the name has %d bytes, and libdat2 drops one with more than %d",
			len(entry.Name), datconf.MaxName)
		return &Finding{Where: where(file, entry), Cause: cause, Fix: "shorten the name"}
	case entry.API != datconf.UserAPI:
		cause = fmt.Sprintf("%s is declared for DAT %s, but DAT 2.0 programs find only %s entries",
			entry.Name, entry.API, datconf.UserAPI)
	case !entry.Default:
		cause = entry.Name + " is marked nondefault, and libdat2 ignores such entries"
	case entry.ThreadSafe:
		cause = entry.Name + " is marked threadsafe, but dat_ia_open asks for a nonthreadsafe entry"
	default:
		if finding := Library(file, entry); finding != nil {
			return finding
		}
		return params(file, entry)
	}
	corrected := datconf.New(entry.Name, entry.Library, entry.Params)
	if successor, ok := successors[strings.SplitAfter(filepath.Base(entry.Library), ".so")[0]]; ok {
		corrected.Library = datconf.LibraryOf(successor)
	}
	return rewrite(file, entry, cause, corrected)
}

// successors maps the DAT 1.2 provider libraries to the families that replace them.
var successors = map[string]harness.Kind{
	"libdaplcma.so": harness.CMA, "libdaplscm.so": harness.SCM, "libdapl.so": harness.CMA,
}

// Library is nil if the loader can find the entry's library.
func Library(file *datconf.File, entry datconf.Entry) *Finding {
	if _, found := solib.Find(entry.Library); found {
		return nil
	}
	cause := fmt.Sprintf("the library of %s, %s, is not installed", entry.Name, entry.Library)
	known := []string{datconf.LibraryOf(harness.UCM), datconf.LibraryOf(harness.SCM), datconf.LibraryOf(harness.CMA)}
	base := filepath.Base(entry.Library)
	near := base
	if !slices.Contains(known, base) && base != mcmLibrary {
		near = nearest(base, known)
	}
	if _, found := solib.Find(near); found {
		corrected := entry
		corrected.Library = near
		return rewrite(file, entry, fmt.Sprintf("%s; did you mean %s?", cause, near), corrected)
	}
	finding := &Finding{Where: where(file, entry), Cause: cause}
	finding.Fix = "install it (Debian: libdapl2; Red Hat: dapl), add its folder to LD_LIBRARY_PATH, or write its full path"
	if base == mcmLibrary {
		finding.Fix = "it is the provider for Xeon Phi, which needs a DAPL built with --enable-mcm; use a ucm or scm entry"
		finding.Lacks = "Xeon Phi"
	}
	return finding
}

// mcmLibrary is in the stock dat.conf, but in few packages.
const mcmLibrary = "libdaplomcm.so.2"

func params(file *datconf.File, entry datconf.Entry) *Finding {
	kind := datconf.KindOf(entry.Library)
	name, port, ok := datconf.SplitParams(entry.Params)
	if kind == harness.Unknown || ok && name != "" && (kind == harness.CMA || portNumber(port) > 0) {
		return nil
	}
	words := append(strings.Fields(entry.Params), "", "")
	if words[0] == "" {
		words[0] = "DEVICE"
	}
	switch {
	case kind == harness.CMA:
		words[1] = "0"
	case portNumber(words[1]) <= 0:
		words[1] = "1"
	}
	corrected := entry
	corrected.Params = words[0] + " " + words[1]
	cause := fmt.Sprintf("the device parameters of %s are %q, but must be a device, one space and a port number",
		entry.Name, entry.Params)
	return rewrite(file, entry, cause, corrected)
}

func portNumber(port string) int { return int(strtol(port)) }

func rewrite(file *datconf.File, entry datconf.Entry, cause string, corrected datconf.Entry) *Finding {
	return &Finding{Where: where(file, entry), Cause: cause, Fix: "write the line as: " + corrected.String()}
}

func where(file *datconf.File, entry datconf.Entry) string {
	return fmt.Sprintf("%s:%d", file.Path, entry.Line)
}

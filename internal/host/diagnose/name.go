package diagnose

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/setting"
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
func (h Host) OfProblem(file *datconf.File, problem datconf.Problem) *Finding {
	if problem.Corrected != nil {
		problem.Corrected = h.mend(file, *problem.Corrected)
	}
	cause := fmt.Sprintf("%s; %s", problem.Cause, problem.Effect)
	return &Finding{Where: problem.Where(), Cause: cause, Fix: problem.Fix()}
}

func choose(file *datconf.File, name string, needLibrary bool) (datconf.Entry, error) {
	entries := file.Named(name)
	for _, entry := range entries {
		if !entry.Openable() || needLibrary && Library(file, entry) != nil {
			continue
		}
		if finding := (Host{}).params(file, entry); finding != nil {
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
			return Host{}.OfProblem(file, problem)
		}
	}
	if len(entries) > 0 {
		return Host{}.Entry(file, entries[0])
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
		another := entry.Name != name && !slices.Contains(names, entry.Name)
		if another && devicePresent(entry) && (Host{}).Entry(file, entry) == nil {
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
func (h Host) Entry(file *datconf.File, entry datconf.Entry) *Finding {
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
		return cmp.Or(h.library(file, entry), h.params(file, entry))
	}
	return h.rewrite(file, entry, cause, "declare it as u2.0, nonthreadsafe and default, with a DAT 2.0 library")
}

// Library is nil if the loader can find the entry's library.
func Library(file *datconf.File, entry datconf.Entry) *Finding { return Host{}.library(file, entry) }

func (h Host) library(file *datconf.File, entry datconf.Entry) *Finding {
	meant := installed(entry.Library)
	if meant == entry.Library && meant != "" {
		return nil
	}
	cause := fmt.Sprintf("the library of %s, %s, is not installed", entry.Name, entry.Library)
	if meant != "" {
		return h.rewrite(file, entry, fmt.Sprintf("%s; did you mean %s?", cause, meant), "correct the library's name")
	}
	finding := &Finding{Where: where(file, entry), Cause: cause}
	finding.Fix = "install it (Debian: libdapl2; Red Hat: dapl), add its folder to LD_LIBRARY_PATH, or write its full path"
	if filepath.Base(entry.Library) == mcmLibrary {
		finding.Fix = "it is the provider for Xeon Phi, which needs a DAPL built with --enable-mcm; use a ucm or scm entry"
		finding.Lacks = "Xeon Phi"
	}
	return finding
}

// mcmLibrary is in the stock dat.conf, but in few packages.
const mcmLibrary = "libdaplomcm.so.2"

func (h Host) params(file *datconf.File, entry datconf.Entry) *Finding {
	if wellFormed(entry) {
		return nil
	}
	first := "a device"
	if datconf.KindOf(entry.Library) == harness.CMA {
		first = "an interface or its address"
	}
	cause := fmt.Sprintf("the device parameters of %s are %q, but must be %s, one space and a port number",
		entry.Name, entry.Params, first)
	return h.rewrite(file, entry, cause, "write them in that form; "+Command("doctor")+" lists this host's devices")
}

// wellFormed reports whether the provider can take the entry's parameters apart.
func wellFormed(entry datconf.Entry) bool {
	kind := datconf.KindOf(entry.Library)
	name, port, ok := datconf.SplitParams(entry.Params)
	return kind == harness.Unknown || ok && name != "" && (kind == harness.CMA || portNumber(port) > 0)
}

func portNumber(port string) int { return int(setting.Strtol(port)) }

// rewrite offers the mended line, or the advice if there is no line that would do.
func (h Host) rewrite(file *datconf.File, entry datconf.Entry, cause, advice string) *Finding {
	if mended := h.mend(file, entry); mended != nil {
		advice = "write the line as: " + mended.String()
	}
	return &Finding{Where: where(file, entry), Cause: cause, Fix: advice}
}

func where(file *datconf.File, entry datconf.Entry) string {
	return fmt.Sprintf("%s:%d", file.Path, entry.Line)
}

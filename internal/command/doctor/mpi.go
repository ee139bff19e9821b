package doctor

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/host/solib"
)

// Intel MPI's variables.
const (
	mpiDevice  = "I_MPI_DEVICE" // fabric[:provider]
	mpiLibrary = "I_MPI_DAT_LIBRARY"
	mpiUD      = "I_MPI_DAPL_UD_PROVIDER"
)

var mpiProviderVariables = []string{"I_MPI_DAPL_PROVIDER", mpiUD, "I_MPI_DAPL_PROVIDER_LIST", mpiDevice}

// unversionedDAT is the name by which MPI libraries load libdat2.
const unversionedDAT = "libdat2.so"

// addMPI finds what keeps MPI from using DAPL where programs linked with libdat2 can.
func (r *Report) addMPI(file *datconf.File, getenv func(string) string) {
	for _, variable := range mpiProviderVariables {
		value := getenv(variable)
		if variable == mpiDevice {
			_, value, _ = strings.Cut(value, ":")
		}
		for name := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' }) {
			r.problem(r.deadForMPI(file, variable, name))
		}
	}
	library := cmp.Or(getenv(mpiLibrary), unversionedDAT)
	if _, found := solib.Find(library); found || r.DATLibrary.Path == "" {
		return
	}
	finding := &diagnose.Finding{
		Cause: fmt.Sprintf("MPI loads libdat2 as %s, which is not there", library),
		Fix: fmt.Sprintf("install the development package (Debian: libdapl-dev; Red Hat: dapl-devel), or set %s=%s",
			mpiLibrary, filepath.Join(filepath.Dir(r.DATLibrary.Path), solib.DAT)),
	}
	if getenv(mpiLibrary) != "" { // Otherwise Intel MPI also tries the versioned name.
		r.problem(finding)
	} else {
		r.Notes = append(r.Notes, finding)
	}
}

func (r *Report) deadForMPI(file *datconf.File, variable, name string) *diagnose.Finding {
	finding := &diagnose.Finding{Where: variable, Fix: "unset it, or make the entry work"}
	fit, what := withVerdict(r.Entries, Usable), "a usable entry"
	if variable == mpiUD {
		fit, what = slices.DeleteFunc(fit, Entry.lacksUD), "an entry that has UD"
		finding.Fix = "unset it, or add a ucm entry for an InfiniBand port"
	}
	if len(fit) > 0 {
		finding.Fix = fmt.Sprintf("name %s: %s", what, diagnose.List(names(fit)))
	}
	// The entries are in order of merit, so the first of a name is its best.
	i := slices.IndexFunc(r.Entries, func(e Entry) bool { return e.Name == name })
	switch {
	case i < 0:
		finding.Cause = fmt.Sprintf("it names %s, and %s has no such entry", name, file.Path)
	case r.Entries[i].Verdict != Usable:
		finding.Cause = fmt.Sprintf("it names %s, which does not work: %s", name, r.Entries[i].Findings[0].Cause)
	case variable == mpiUD && r.Entries[i].lacksUD():
		why := fmt.Sprintf("%s has no UD", r.Entries[i].Kind)
		if findings := r.Entries[i].Findings; r.Entries[i].Kind != harness.CMA && len(findings) > 0 {
			why = "it has no UD: " + findings[0].Cause
		}
		finding.Cause = fmt.Sprintf("it names %s, and %s", name, why)
	case slices.ContainsFunc(file.Problems, func(p datconf.Problem) bool { return loses(p, r.Entries[i].Line) }):
		finding.Cause = fmt.Sprintf("it names %s, which libdat2 cannot read from %s as the file stands", name, file.Path)
		finding.Fix = "correct the file as shown above"
	default:
		return nil
	}
	return finding
}

func (e Entry) lacksUD() bool { return !slices.Contains(e.Abilities.Features, featureUD) }

// loses reports whether the problem keeps other programs from the entry on line.
func loses(problem datconf.Problem, line int) bool {
	return problem.Line == 0 || problem.Line == line || problem.Effect == datconf.Corrupts ||
		problem.Effect == datconf.Stops && problem.Line < line
}

package doctor

import (
	"fmt"
	"os"
	"slices"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/diagnose"
)

// addProblems adds what belongs to no one entry. The entries have their verdicts by now.
func (r *Report) addProblems(file *datconf.File) {
	if r.DATLibrary.Path == "" {
		r.problem(&diagnose.Finding{Cause: "libdat2.so.2 is not installed",
			Fix: "install it (Debian: libdapl2; Red Hat: dapl)"})
	}
	if file.Missing {
		r.problem(&diagnose.Finding{Cause: file.Path + " does not exist",
			Fix: "create it, or set " + datconf.OverrideVariable + " to your file"})
	}
	for _, problem := range file.Problems {
		r.problem(diagnose.OfProblem(problem))
	}
	r.problem(r.NoDevices())
	for _, dev := range r.Devices {
		r.addDevice(dev, file.Path)
	}
	if len(r.Devices) > 0 && !r.Software {
		r.problem(r.LowMemlock())
	}
	r.Problems = append(r.Problems, diagnose.Settings(r.Settings)...)
	r.Notes = unreadRegistries(file)
	r.addMPI(file, os.Getenv)
}

func (r *Report) problem(finding *diagnose.Finding) {
	if finding != nil {
		r.Problems = append(r.Problems, finding)
	}
}

// addDevice speaks of the ports that no entry names. The others come up in their entries' verdicts.
func (r *Report) addDevice(dev device.Device, registry string) {
	if dev.Error != "" {
		r.problem(diagnose.Inaccessible(dev))
		return
	}
	cmaWorks := slices.ContainsFunc(withVerdict(r.Entries, Usable), func(e Entry) bool { return e.Kind == harness.CMA })
	for _, port := range dev.Ports {
		named := slices.ContainsFunc(r.Entries, func(e Entry) bool {
			return e.Verdict != Absent && diagnose.NamesPort(e.Provider, dev.Name, port.Number)
		})
		inactive := diagnose.Inactive(dev, port)
		switch {
		case named, cmaWorks && port.LinkLayer == device.Ethernet:
		case inactive == nil:
			r.problem(&diagnose.Finding{
				Cause: fmt.Sprintf("%s port %d is active, but no entry names it", dev.Name, port.Number),
				Fix:   fmt.Sprintf("add to %s:\n%s", registry, diagnose.Suggest(dev, port)),
			})
		case !r.Usable(): // Beside a working port, a spare one is no problem.
			r.problem(inactive)
		}
	}
}

// unreadRegistries finds the dat.conf files that somebody may be editing in vain.
func unreadRegistries(file *datconf.File) []*diagnose.Finding {
	notes := []*diagnose.Finding{}
	if !slices.Contains(datconf.SystemPaths, file.Path) || file.Override {
		return notes
	}
	inUse, _ := os.Stat(file.Path)
	for _, path := range datconf.SystemPaths {
		if other, err := os.Stat(path); err == nil && !os.SameFile(inUse, other) {
			notes = append(notes, &diagnose.Finding{
				Cause: fmt.Sprintf("%s exists, but this libdat2 reads %s", path, file.Path),
				Fix:   fmt.Sprintf("to use it, set %s=%s", datconf.OverrideVariable, path),
			})
		}
	}
	return notes
}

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
		r.problem(r.OfProblem(file, problem))
	}
	r.problem(r.NoDevices())
	for _, dev := range r.Devices {
		r.addDevice(dev, file)
	}
	if len(r.Devices) > 0 && !r.Software {
		r.problem(r.LowMemlock())
	}
	settings := diagnose.Settings(r.Settings, harness.UCM) // The other kinds add no rule of their own.
	r.Problems = append(append(r.Problems, settings.Fatal...), settings.Minor...)
	r.Notes = unreadRegistries(file)
	r.addMPI(file, os.Getenv)
}

func (r *Report) problem(finding *diagnose.Finding) {
	if finding != nil {
		r.Problems = append(r.Problems, finding)
	}
}

// addDevice speaks of the ports that no entry names. The others come up in their entries' verdicts.
func (r *Report) addDevice(dev device.Device, file *datconf.File) {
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
		case named, cmaWorks && (port.LinkLayer == device.Ethernet || dev.IWARP):
		case inactive == nil:
			r.problem(&diagnose.Finding{
				Cause: fmt.Sprintf("%s port %d is active, but no entry names it", dev.Name, port.Number),
				Fix:   addition(file, r.Suggest(dev, port)),
			})
		case !r.Usable(): // Beside a working port, a spare one is no problem.
			r.problem(inactive)
		}
	}
}

// addition offers a new line, under a name that the file does not use.
func addition(file *datconf.File, line *datconf.Entry) string {
	if line == nil {
		return "give the adapter's network interface an IPv4 address, and run this again for the line to add"
	}
	for stem, n := line.Name, 2; len(file.Named(line.Name)) > 0; n++ {
		line.Name = fmt.Sprintf("%s-%d", stem, n)
	}
	return fmt.Sprintf("add to %s:\n%s", file.Path, line)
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

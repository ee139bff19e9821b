package gather

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/base/exit"
	"github.com/daplharness/dtestx/internal/command/doctor"
	"github.com/daplharness/dtestx/internal/host/datconf"
	"github.com/daplharness/dtestx/internal/host/device"
	"github.com/daplharness/dtestx/internal/host/solib"
	"github.com/daplharness/dtestx/internal/host/version"
	"github.com/daplharness/dtestx/internal/judge"
	"github.com/daplharness/dtestx/internal/proc/launch"
	"github.com/daplharness/dtestx/internal/proc/worker"
	"github.com/daplharness/dtestx/internal/result"
)

// addHost includes what does not depend on a provider.
func (g *gathering) addHost(ctx context.Context) {
	var entries []datconf.Entry
	var text []byte
	registry, err := launch.Registry("")
	if err == nil {
		entries = registry.Entries
		text, err = os.ReadFile(registry.Path)
	}
	g.include(item{Name: "dat.conf", Holds: "a copy of the one in use", Error: exit.Message(err)}, text)
	g.includeJSON("versions.json", "dtestx, the kernel, the OS, glibc, libdat2, the providers and rdma-core",
		versionsOf(entries), nil)
	g.includeJSON("settings.json", "the variables DAPL_*, DAT_* and I_MPI_*", settings(os.Environ()), nil)
	// Go has raised our own limit on open files, but a child gets the user's.
	text, err = exec.Command("cat", "/proc/self/limits").Output()
	g.include(item{Name: "limits.txt", Holds: "the limits of a process", Error: exit.Message(err)}, text)
	found, err := devices(ctx)
	g.includeJSON("devices.json", "the attributes of each RDMA device and port", found, err)
}

func (g *gathering) includeJSON(name, holds string, value any, lacking error) {
	text, err := indented(value)
	g.include(item{Name: name, Holds: holds, Error: exit.Message(cmp.Or(lacking, err))}, text)
}

type versions struct {
	result.Environment
	Commit    string                     `json:"commit"`
	Glibc     string                     `json:"glibc"`
	Libraries map[string]version.Library `json:"libraries"`
}

func versionsOf(entries []datconf.Entry) versions {
	names := []string{solib.DAT, "libibverbs.so.1", "librdmacm.so.1"}
	for _, entry := range slices.Concat(entries, launch.SoftEntries()) {
		names = append(names, entry.Library)
	}
	libraries := map[string]version.Library{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		libraries[name] = version.Of(name)
	}
	return versions{result.Collect(version.String()), version.Commit(), version.Glibc(), libraries}
}

func settings(environ []string) map[string]string {
	values := map[string]string{}
	for _, variable := range environ {
		for _, prefix := range []string{"DAPL_", "DAT_", "I_MPI_"} {
			if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, prefix) {
				values[name] = value
			}
		}
	}
	return values
}

var devicesJob = worker.Define("gather-devices",
	func(context.Context, *worker.Rank, struct{}) ([]device.Attributes, error) {
		return device.ListAttributes()
	})

// devices asks a worker, since a driver can crash or hang.
func devices(ctx context.Context) ([]device.Attributes, error) {
	spec := launch.Spec{Targets: []*launch.Target{{Host: launch.Local{}}}, Ranks: 1, Timeout: doctor.DefaultTimeout}
	outcome, err := launch.Run(ctx, devicesJob, spec, struct{}{})
	if err != nil {
		return []device.Attributes{}, err
	}
	return append([]device.Attributes{}, outcome.Results[0]...), judge.Err(outcome.Facts, judge.Rules{})
}

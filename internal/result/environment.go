package result

import (
	"bufio"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/daplharness/dtestx/harness"
)

// Environment is where a run took place. What could not be found out is empty.
type Environment struct {
	// Version is that of dtestx.
	Version   string         `json:"version"`
	Host      string         `json:"host"`
	Kernel    string         `json:"kernel"`
	OS        string         `json:"os,omitempty"`
	Arch      string         `json:"arch,omitempty"`
	CPU       string         `json:"cpu,omitempty"`
	CPUs      int            `json:"cpus,omitempty"`
	Providers []ProviderInfo `json:"providers"`
	// StandOut names the hosts that did badly with every partner, in a run on more than two.
	StandOut []string `json:"stand_out,omitempty"`
}

// ProviderInfo identifies the build of a provider, and the device under it, on one host.
type ProviderInfo struct {
	harness.Provider
	Host   string `json:"host,omitempty"`
	Kernel string `json:"kernel,omitempty"`
	// Path is the file that was really mapped, and BuildID is its ELF build id.
	Path       string `json:"path"`
	BuildID    string `json:"build_id"`
	DATLibrary string `json:"dat_library,omitempty"`
	DATBuildID string `json:"dat_build_id,omitempty"`
	// Hardware is the board and firmware of a real device, or a software one's profile.
	Hardware string `json:"hardware,omitempty"`
	// Settings are the DAPL_* variables in force, but for those of single cases.
	Settings map[string]string `json:"settings,omitempty"`
}

// Collect describes this machine. It lists no provider.
func Collect(version string) Environment {
	host, kernel, arch := uname()
	return Environment{
		Version: version, Host: host, Kernel: kernel, Arch: arch,
		OS:        strings.Trim(field("/etc/os-release", "PRETTY_NAME", "="), `"'`),
		CPU:       field("/proc/cpuinfo", "model name", ":"),
		CPUs:      runtime.NumCPU(),
		Providers: []ProviderInfo{},
	}
}

// Describe identifies a provider that was loaded from path, through the libdat2 at datLibrary.
// Call it on the host that loaded them. The caller adds the Settings.
func Describe(provider harness.Provider, path, datLibrary string) ProviderInfo {
	info := ProviderInfo{Provider: provider, Path: path, DATLibrary: datLibrary}
	info.Host, info.Kernel, _ = uname()
	// A file that cannot be read leaves its id empty, and reports say that it is unknown.
	info.BuildID, _ = BuildID(path)
	info.DATBuildID, _ = BuildID(datLibrary)
	if !provider.Software {
		info.Hardware = hardware("/sys/class/infiniband", provider.Device)
	}
	return info
}

// Provider returns the first provider of that name.
func (e Environment) Provider(name string) (ProviderInfo, bool) {
	for _, provider := range e.Providers {
		if provider.Name == name {
			return provider, true
		}
	}
	return ProviderInfo{}, false
}

// AddProvider lists a provider, and reports whether that is news: each build is listed once for each host.
func (e *Environment) AddProvider(info ProviderInfo) bool {
	listed := slices.ContainsFunc(e.Providers, func(p ProviderInfo) bool {
		return p.SameBuild(info) && p.Host == info.Host
	})
	if !listed {
		e.Providers = append(e.Providers, info)
	}
	return !listed
}

// SameBuild reports whether two descriptions differ in nothing but the host and its settings.
func (p ProviderInfo) SameBuild(other ProviderInfo) bool {
	p.Host, p.Settings, other.Host, other.Settings = "", nil, "", nil
	return reflect.DeepEqual(p, other)
}

func uname() (host, kernel, arch string) {
	var names unix.Utsname
	if unix.Uname(&names) != nil {
		return "", "", ""
	}
	text := unix.ByteSliceToString
	return text(names.Nodename[:]), text(names.Sysname[:]) + " " + text(names.Release[:]), text(names.Machine[:])
}

// hardware describes the device that is the first word of a registry entry's instance data.
func hardware(sysfs, instance string) string {
	device, _, _ := strings.Cut(strings.TrimSpace(instance), " ")
	var parts []string
	for _, attribute := range []struct{ file, label string }{
		{"hca_type", ""}, {"board_id", "board "}, {"fw_ver", "firmware "},
	} {
		text, _ := os.ReadFile(filepath.Join(sysfs, filepath.Base(device), attribute.file))
		if value := strings.TrimSpace(string(text)); value != "" {
			parts = append(parts, attribute.label+value)
		}
	}
	return strings.Join(parts, ", ")
}

// field returns the value on the first line of a file that has name before separator.
func field(path, name, separator string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if key, value, ok := strings.Cut(lines.Text(), separator); ok && strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

package datconf

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/solib"
)

// MaxName is the longest name, in bytes, that libdat2 registers.
const MaxName = 255

// API is an entry's DAT version, such as u2.0.
type API struct {
	Kernel       bool
	Major, Minor uint32
}

// UserAPI is the version that dat_ia_open asks for.
var UserAPI = API{Major: 2}

func (a API) String() string {
	space := "u"
	if a.Kernel {
		space = "k"
	}
	return fmt.Sprintf("%s%d.%d", space, a.Major, a.Minor)
}

// Entry is one line of a registry file.
type Entry struct {
	Name            string
	API             API
	ThreadSafe      bool
	Default         bool
	Library         string
	ProviderVersion string
	// Params is the provider's instance data: a device, a space and a port.
	Params   string
	Platform string
	// Line counts from 1. It is 0 in an entry that comes from no file.
	Line int
}

// New returns an entry that dat_ia_open can find.
func New(name, library, params string) Entry {
	return Entry{Name: name, API: UserAPI, Default: true, Library: library, ProviderVersion: "dapl.2.0", Params: params}
}

// String is the entry as a line that libdat2 reads back unchanged, provided that Writable holds.
func (e Entry) String() string {
	safety, isDefault := wordNonThreadSafe, wordNonDefault
	if e.ThreadSafe {
		safety = wordThreadSafe
	}
	if e.Default {
		isDefault = wordDefault
	}
	return strings.Join([]string{
		word(e.Name), e.API.String(), safety, isDefault, word(e.Library), word(e.ProviderVersion),
		quoted(e.Params), quoted(e.Platform),
	}, " ")
}

// Writable is false if a field holds a line end or a NUL, which the format cannot express.
func (e Entry) Writable() bool {
	return !strings.ContainsAny(e.Name+e.Library+e.ProviderVersion+e.Params+e.Platform, "\n\x00")
}

// Registered reports whether libdat2 lists the entry. It drops the others in silence.
func (e Entry) Registered() bool {
	return !e.API.Kernel && e.Default && len(e.Name) <= MaxName
}

// Openable reports whether dat_ia_open can find the entry, which takes an exact match of the
// version and the thread safety.
func (e Entry) Openable() bool {
	return e.Registered() && e.API == UserAPI && !e.ThreadSafe
}

// Provider describes the entry as a provider on real hardware.
func (e Entry) Provider() harness.Provider {
	return harness.Provider{Name: e.Name, Kind: KindOf(e.Library), Library: e.Library, Device: e.Params}
}

// SplitParams divides instance data as the providers do, at the first space.
func SplitParams(params string) (device, port string, ok bool) { return strings.Cut(params, " ") }

var stems = map[harness.Kind]string{harness.UCM: "libdaploucm", harness.SCM: "libdaploscm", harness.CMA: "libdaplofa"}

// KindOf classifies a provider library, given as a path or a name for the loader. A file's
// soname comes before its name, which a copy may have lost.
func KindOf(library string) harness.Kind {
	if strings.Contains(library, "/") {
		if kind := kindNamed(solib.Soname(library)); kind != harness.Unknown {
			return kind
		}
	}
	return kindNamed(library)
}

func kindNamed(library string) harness.Kind {
	for kind, stem := range stems {
		if strings.HasPrefix(filepath.Base(library), stem) {
			return kind
		}
	}
	return harness.Unknown
}

// LibraryOf is the soname of a provider family, or "" for harness.Unknown.
func LibraryOf(kind harness.Kind) string {
	if stem, ok := stems[kind]; ok {
		return stem + ".so.2"
	}
	return ""
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quoted(field string) string { return `"` + escaper.Replace(field) + `"` }

// word leaves a field bare if it holds only plain ASCII.
func word(field string) string {
	special := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '#' }
	if field == "" || strings.ContainsFunc(field, special) {
		return quoted(field)
	}
	return field
}

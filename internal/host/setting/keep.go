package setting

import "github.com/daplharness/dtestx/harness"

// Keep says which of the caller's variables reach a worker. The local ones always do, and on hardware those
// of the path.
type Keep string

// The choices.
const (
	KeepAll      Keep = ""
	KeepHarmless Keep = "harmless" // more patience or room than the default
	KeepNone     Keep = "none"
)

// Keeps reports whether the caller's variable reaches a worker for provider.
func (k Keep) Keeps(values Values, name string, provider harness.Provider) bool {
	variable, known := Find(name)
	switch {
	case k == KeepAll, !known, variable.Role == Local:
		return true
	case variable.Role == Path:
		return !provider.Software
	}
	return k == KeepHarmless && variable.Role != Tuning && values.Number(name) >= variable.Default
}

// Overridden returns those of the caller's variables that a provider of that kind would have acted on, and
// that were given another value or none.
func Overridden(callers, inForce Values, kind harness.Kind) (lost Values) {
	for name, value := range callers {
		variable, _ := Find(name)
		same := inForce[name] == value || variable.Numeric() && inForce.Number(name) == callers.Number(name)
		if same || !variable.Affects(kind) && kind != harness.Unknown {
			continue
		}
		if lost == nil {
			lost = Values{}
		}
		lost[name] = value
	}
	return lost
}

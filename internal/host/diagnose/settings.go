package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/host/setting"
)

// Objections are what is wrong with the settings for one provider.
type Objections struct {
	// Fatal ones would make a sound provider fail, so no test may run. Minor ones get a warning.
	Fatal, Minor []*Finding
}

// Err is nil unless there is a fatal objection.
func (o Objections) Err() error {
	var all []error
	for _, finding := range o.Fatal {
		all = append(all, finding)
	}
	return errors.Join(all...)
}

func (o *Objections) add(finding *Finding, fatal bool) {
	switch {
	case finding == nil:
	case fatal:
		o.Fatal = append(o.Fatal, finding)
	default:
		o.Minor = append(o.Minor, finding)
	}
}

// Settings finds the variables that a provider would misread, ignore in silence or fail on, whatever its
// device. None is fatal to a kind that does not act on it.
func Settings(values setting.Values, kind harness.Kind) (found Objections) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		variable, known := setting.Find(name)
		if !known {
			found.add(misspelt(name), false)
			continue
		}
		// For an MTU that they do not know, the providers take the port's.
		fatal := variable.Affects(kind) && variable.Role != setting.Local && name != setting.MTU
		found.add(misread(variable, values[name]), fatal)
	}
	if len(found.Fatal) == 0 && kind == harness.UCM {
		found.add(sendRing(values), true)
	}
	return found
}

func misspelt(name string) *Finding {
	var names []string
	for _, variable := range setting.Table {
		names = append(names, variable.Name)
	}
	near := nearest(name, names)
	if near == "" {
		return nil // Another provider may know it.
	}
	return &Finding{Where: name, Cause: "the stock providers read no such variable", Fix: "did you mean " + near + "?"}
}

func misread(variable setting.Variable, value string) *Finding {
	finding := &Finding{Where: variable.Name}
	switch number, whole := setting.Parse(value); {
	case !variable.Numeric():
		return nil
	case !whole:
		finding.Cause = fmt.Sprintf("%.60q is not a 32-bit number, and the providers read it as %d", value, int32(number))
		finding.Fix = fmt.Sprintf("unset it, or write a plain number with no unit: %v (0x starts a hexadecimal one, "+
			"0 an octal one)", variable.Range)
	case variable.Name == setting.MTU && (!variable.Range.Holds(number) || bits.OnesCount64(uint64(number)) != 1):
		finding.Cause = fmt.Sprintf("%d is no InfiniBand MTU, and the providers use the port's own", number)
		finding.Fix = "use 256, 512, 1024, 2048 or 4096"
	case !variable.Range.Holds(number):
		finding.Cause = fmt.Sprintf("%s is outside its range, which is %d to %d", strings.TrimSpace(value),
			variable.Range.Least, variable.Range.Most)
		finding.Fix = "unset it, or give it a value in that range"
	default:
		return nil
	}
	return finding
}

// sendRing holds ucm's queue sizes to each other. It reaps its sends only when their ring is full, and waits
// for ever if none was signalled.
func sendRing(values setting.Values) *Finding {
	depth, burst, room := values.Number(setting.QPSize), values.Number(setting.Burst), values.Number(setting.CQSize)
	firstSet := func(names ...string) string { return names[max(slices.IndexFunc(names, values.Has), 0)] }
	// Every receive may complete at once, but sites raise the depth alone, and so many seldom do.
	switch needed := max((depth+burst-1)/burst, min(depth, setting.Values{}.Number(setting.CQSize))); {
	case burst >= depth:
		return &Finding{
			Where: firstSet(setting.Burst, setting.QPSize),
			Cause: fmt.Sprintf("ucm signals one send in %d, so its queue of %d would fill and never drain", burst, depth),
			Fix:   fmt.Sprintf("keep %s below %s", setting.Burst, setting.QPSize),
		}
	case room < needed:
		return &Finding{
			Where: firstSet(setting.CQSize, setting.QPSize, setting.Burst),
			Cause: fmt.Sprintf("with queues of %d, ucm's completion queues of %d would overflow", depth, room),
			Fix:   fmt.Sprintf("make %s at least %d", setting.CQSize, needed),
		}
	}
	return nil
}

// Tight finds the variables that are in range, but leave the provider less patience or room than it has by
// default. They may be why a test failed.
func Tight(values setting.Values, kind harness.Kind) (findings []*Finding) {
	for _, variable := range setting.Table {
		number := values.Number(variable.Name)
		bears := variable.Role != setting.Local && variable.Role != setting.Path && variable.Affects(kind)
		if !bears || !values.Has(variable.Name) || number >= variable.Default {
			continue
		}
		finding := &Finding{Where: variable.Name, Fix: "if the test passes without it, raise it"}
		finding.Cause = fmt.Sprintf("it is %d, and %d by default", number, variable.Default)
		if variable.Name == setting.Depth {
			finding.Cause = fmt.Sprintf("it keeps every queue to a depth of %d", number)
		}
		findings = append(findings, finding)
	}
	return findings
}

// CompareSettings finds the variables on which two sides should agree, and do not.
func CompareSettings(here, peer setting.Values) []*Finding {
	var findings []*Finding
	for _, variable := range setting.Table {
		ours, theirs := shown(here, variable.Name), shown(peer, variable.Name)
		if ours != theirs && variable.Role != setting.Local {
			findings = append(findings, &Finding{
				Where: variable.Name,
				Cause: fmt.Sprintf("it is %s here and %s on the peer", ours, theirs),
				Fix:   "give both sides the same value",
			})
		}
	}
	slices.SortFunc(findings, func(a, b *Finding) int { return cmp.Compare(a.Where, b.Where) })
	return findings
}

func shown(values setting.Values, name string) string {
	if !values.Has(name) {
		return "unset"
	}
	if number, whole := setting.Parse(values[name]); whole {
		return strconv.FormatInt(number, 10)
	}
	return fmt.Sprintf("%.60q (read as %d)", values[name], values.Number(name))
}

package measure

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/command/bench/verbs"
)

// Knob is one of perftest's options for a side's device and packets.
type Knob struct {
	// Name and Short are perftest's.
	Name, Short, Usage string
	Least, Most        int
	// Setting is the variable by which providers of those Kinds do the same. Otherwise says what to do on any other.
	Setting   string
	Kinds     []harness.Kind
	Otherwise string
	// Routed is true if librdmacm decides on it, and Own if it means nothing on another host.
	Routed, Own bool
}

// The names of the knobs.
const (
	KnobPort     = "ib-port"
	KnobGID      = "gid-index"
	KnobMTU      = "mtu"
	KnobInline   = "inline_size"
	KnobTOS      = "tos"
	knobSL       = "sl"
	knobTimeout  = "qp-timeout"
	knobRetries  = "retry_count"
	knobHops     = "hop_limit"
	knobClass    = "tclass"
	knobPKey     = "pkey_index"
	knobList     = "post_list"
	knobRecvList = "recv_post_list"
)

// Knobs lists them all.
func Knobs() []Knob {
	const (
		routed  = "cma takes that from the route; use a ucm or scm provider, or --verbs"
		oneEach = "DAT posts one request at a time; add --verbs"
	)
	direct := []harness.Kind{harness.UCM, harness.SCM}
	return []Knob{
		{Name: KnobPort, Short: "i", Usage: "use port `N` of the device", Least: 1, Most: 254, Own: true,
			Otherwise: "a provider's line in dat.conf names its port; choose another line with -P, or use -d"},
		{Name: KnobGID, Short: "x", Usage: "address packets by the GID at `INDEX`", Most: math.MaxUint8, Own: true,
			Otherwise: "ucm and scm always use GID 0, and cma that of its interface; add --verbs"},
		{Name: KnobMTU, Short: "m", Usage: "limit packets to `BYTES`, from 256 to 4096", Least: 256, Most: 4096,
			Setting: "DAPL_IB_MTU", Kinds: direct, Otherwise: routed, Routed: true},
		{Name: KnobInline, Short: "I", Usage: "put data of up to `BYTES` in the request", Most: 4096,
			Setting: "DAPL_MAX_INLINE", Kinds: append(direct, harness.CMA)},
		{Name: knobSL, Short: "S", Usage: "use the service level `N`", Most: 15,
			Setting: "DAPL_IB_SL", Kinds: direct, Otherwise: routed, Routed: true},
		{Name: KnobTOS, Short: "T", Usage: "with -R or cma, use the type of service `N`", Most: math.MaxUint8,
			Setting: "DAPL_CM_TOS", Kinds: []harness.Kind{harness.CMA},
			Otherwise: "it is for the RDMA connection manager; use a cma provider or -R, or else --tclass"},
		{Name: knobTimeout, Short: "u", Usage: "resend after 4 us times 2 to the `N`", Most: 31,
			Setting: "DAPL_ACK_TIMER", Kinds: direct, Otherwise: routed},
		{Name: knobRetries, Usage: "resend at most `N` times", Most: 7,
			Setting: "DAPL_ACK_RETRY", Kinds: direct, Otherwise: "cma has no setting for it; use -R"},
		{Name: knobHops, Short: "L", Usage: "give a GRH the hop limit `N`", Most: math.MaxUint8,
			Setting: "DAPL_HOP_LIMIT", Kinds: direct, Otherwise: routed, Routed: true},
		{Name: knobClass, Usage: "give a GRH the traffic class `N`", Most: math.MaxUint8,
			Setting: "DAPL_TCLASS", Kinds: direct, Otherwise: routed, Routed: true},
		{Name: knobPKey, Usage: "on verbs, use the P_Key at `INDEX`", Most: math.MaxUint16, Routed: true, Own: true,
			Otherwise: "the providers take the key and not its index; set DAPL_IB_PKEY, or add --verbs"},
		{Name: knobList, Short: "l", Usage: "on verbs, post up to `N` requests in one list", Least: 1, Most: verbs.MaxList,
			Otherwise: oneEach},
		{Name: knobRecvList, Usage: "on verbs, post up to `N` receives in one list", Least: 1, Most: verbs.MaxList,
			Otherwise: oneEach},
	}
}

// Tuning holds the knobs that were set, by name.
type Tuning map[string]int

func (t Tuning) or(name string, otherwise int) int {
	if value, set := t[name]; set {
		return value
	}
	return otherwise
}

// Validate refuses a value that no device could take.
func (t Tuning) Validate() error {
	known := 0
	for _, knob := range Knobs() {
		if value, set := t[knob.Name]; set {
			known++
			if err := within("--"+knob.Name, value, knob.Least, knob.Most); err != nil {
				return err
			}
		}
	}
	if mtu := t[KnobMTU]; mtu&(mtu-1) != 0 {
		return fmt.Errorf("--mtu %d: it must be 256, 512, 1024, 2048 or 4096", mtu)
	}
	if known < len(t) {
		return fmt.Errorf("it has an option that this side does not know")
	}
	return nil
}

// Over returns t, with those of a peer's knobs that t lacks and that hold on any host.
func (t Tuning) Over(peer Tuning) Tuning {
	both := Tuning{}
	for _, knob := range Knobs() {
		if value, set := peer[knob.Name]; set && !knob.Own {
			both[knob.Name] = value
		}
	}
	maps.Copy(both, t)
	return both
}

// OnVerbs refuses a knob that would have no effect with librdmacm, or without it.
func (t Tuning) OnVerbs(managed bool) error {
	for _, knob := range Knobs() {
		switch _, set := t[knob.Name]; {
		case set && managed && knob.Routed:
			return fmt.Errorf("--%s: with the RDMA connection manager, the route decides on that; leave one of them out",
				knob.Name)
		case set && !managed && knob.Name == KnobTOS:
			return fmt.Errorf("--%s is for the RDMA connection manager; add -R, or use --tclass", knob.Name)
		}
	}
	return nil
}

func (t Tuning) String() string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		words = append(words, fmt.Sprintf("%s %d", name, t[name]))
	}
	return strings.Join(words, ", ")
}

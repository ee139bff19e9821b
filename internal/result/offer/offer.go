// Package offer holds a provider to what its kind is known to offer, so that a lost capability is a failure
// and never a skip.
package offer

import (
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
)

// Terms are what a kind of provider offers. The [[offer]] tables of known-findings files give them.
type Terms struct {
	// Has is false for what the kind lacks. A provider is free to offer a feature that is not there, or not to.
	Has map[Feature]bool `json:"has,omitempty"`
	// AtLeast is the least that each limit must be, where the device has as much.
	AtLeast map[Limit]int `json:"at_least,omitempty"`
}

// Provider is an open provider, with what it must offer.
type Provider struct {
	Terms
	dapl.Attributes
	// Device returns the device as it is seen from below the provider. It is called only where that matters.
	Device func() harness.Device
	// IsIWARP asks verbs about the device of that name.
	IsIWARP func(name string) bool
}

// IWARP asks verbs, since a provider that wrongly thinks so withholds every extension.
func (p Provider) IWARP() bool {
	if !p.Device().Ethernet && p.IA.Extension == dapl.ExtensionIB {
		return false
	}
	return p.IsIWARP != nil && p.IsIWARP(p.IA.AdapterName)
}

// Owes reports whether the provider must have a feature on this device.
func (p Provider) Owes(f Feature) bool { return p.Has[f] && p.deviceLack(f) == "" }

// Lacks reports whether the kind is known to be without a feature.
func (t Terms) Lacks(f Feature) bool {
	has, stated := t.Has[f]
	return stated && !has
}

// Announces reports whether the provider's attributes claim a feature. A call is never announced.
func (p Provider) Announces(f Feature) bool {
	announced := features[f].announced
	return announced != nil && announced(p.Attributes)
}

// Withheld explains the failure of a provider that has lost a feature.
const Withheld = "its kind and the device have this, but the provider does not announce it; " +
	"if that is meant, say so in an [[offer]] of a --known file"

// Lost reports whether the provider fails to announce a feature that it owes.
func (p Provider) Lost(f Feature) bool {
	return features[f].announced != nil && !p.Announces(f) && p.Owes(f)
}

// Excuse says why a test of a feature cannot run, if the device or the terms account for that. Otherwise it is empty.
func (p Provider) Excuse(f Feature) string {
	switch lack := p.deviceLack(f); {
	case lack != "":
		return "the device has no " + lack
	case p.Lacks(f):
		return fmt.Sprintf("this kind of provider has no %s", f)
	case !p.Has[f] && features[f].announced != nil && !p.Announces(f):
		return fmt.Sprintf("the provider does not announce %s, and its kind is not known to have it", f)
	}
	return ""
}

// Boasts reports whether the provider announces a feature that its kind or the device lacks.
func (p Provider) Boasts(f Feature) bool {
	// A provider has datagram endpoints on any port, although they carry traffic only between LIDs.
	return p.Announces(f) && (p.Lacks(f) || f != UD && p.deviceLack(f) != "")
}

func (p Provider) deviceLack(f Feature) string {
	if need := features[f].need; need != nil && !need.met(p) {
		return need.what
	}
	return ""
}

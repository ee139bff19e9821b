package measure

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"net/netip"
	"syscall"

	"github.com/daplharness/dtestx/internal/command/bench/verbs"
)

// perftest's defaults.
const (
	usualTimeout, usualRetries, usualHops = 14, 7, 64
	// Only its latency tests send inline.
	inlineSend, inlineWrite, inlineDatagram = 236, 220, 188
)

// providersInline is the stock providers' default.
const providersInline = 64

// Verbs is a port that a test uses without DAT.
type Verbs struct {
	Port   verbs.Port
	Tuning Tuning
	// Addresses are this host's. librdmacm gets the first that is the port's.
	Addresses []netip.Addr

	// Limits finds these. Address is the port's, and Inline the size up to which data goes in the request.
	Address verbs.Address
	Inline  int
	control verbs.Type
}

// Limits tries out the plan's transport, since no attribute says which a device has.
func (v *Verbs) Limits(plan Plan) (l Limits, err error) {
	d, err := verbs.Open(v.Port, false)
	if err != nil {
		return l, err
	}
	defer func() { err = cmp.Or(err, d.Close()) }()
	if v.Address, v.control = d.Address, verbs.RC; d.IWARP && plan.Type != verbs.RC {
		return l, fmt.Errorf("%s is an iWARP device, which has no %s transport", d.Device, plan.Type)
	}
	if err := try(d, plan.Type, 0); err != nil && plan.Test != Register {
		return l, lacks(d, plan.Type, err)
	}
	if plan.Type == verbs.SRD || try(d, verbs.RC, 0) != nil { // Only EFA lacks RC.
		v.control = verbs.SRD
	}
	l = Limits{
		Message: d.Message, RDMA: d.Message, Region: d.Region, MTU: min(d.MTU, v.Tuning.or(KnobMTU, d.MTU)),
		Depth: d.Depth, Events: d.CQDepth, Endpoints: d.QPs, Reads: min(d.Reads, mostReads), Pool: d.SRQ,
		UD: true, Atomics: d.Atomics, NeedsCM: d.IWARP, SignalsAll: v.control == verbs.SRD,
	}
	switch plan.Type {
	case verbs.SRD:
		l.MTU = d.Message
	case verbs.XRC:
		l.Endpoints /= 2
	}
	return l, v.chooseInline(d, plan)
}

func lacks(d *verbs.Device, t verbs.Type, cause error) error {
	if errors.Is(cause, syscall.ENOMEM) || errors.Is(cause, syscall.EPERM) {
		return fmt.Errorf("cannot make a %s queue pair on %s: %w", t, d.Device, cause)
	}
	return fmt.Errorf("%s has no %s transport (%w)", d.Device, t, cause)
}

// chooseInline lowers a default through the powers of two until the device takes it.
func (v *Verbs) chooseInline(d *verbs.Device, plan Plan) error {
	switch {
	case !plan.Test.Sends() && !plan.Test.writes():
		v.Inline = 0
		return nil
	case plan.Via == ViaBoth:
		v.Inline = providersInline
	case plan.Test.Kind() != Latency:
		v.Inline = 0
	case plan.Type == verbs.UD:
		v.Inline = inlineDatagram
	case plan.Test == WriteLat:
		v.Inline = inlineWrite
	default:
		v.Inline = inlineSend
	}
	_, demanded := v.Tuning[KnobInline]
	for v.Inline = v.Tuning.or(KnobInline, v.Inline); v.Inline > 0; v.Inline = 1 << bits.Len(uint(v.Inline-1)) / 2 {
		err := try(d, plan.Type, v.Inline)
		if err == nil {
			break
		}
		if demanded {
			return fmt.Errorf("-I %d: %s takes fewer bytes inline (%w)", v.Inline, d.Device, err)
		}
	}
	return nil
}

// try makes a small QP, and frees it.
func try(d *verbs.Device, t verbs.Type, inline int) (err error) {
	free := d.Scope()
	defer func() { err = cmp.Or(err, free()) }()
	config := verbs.Config{Type: t, SendDepth: 1, ReceiveDepth: 1, Inline: inline}
	if config.Requests, err = d.CreateCQ(controlDepth, false); err != nil {
		return err
	}
	if config.Receives = config.Requests; t == verbs.XRC {
		if config.SRQ, err = d.CreateSRQ(t, 1, config.Receives); err != nil {
			return err
		}
	}
	_, err = d.CreateQP(config)
	return err
}

func (v *Verbs) open(s *Side) (_ wire, err error) {
	w := &verbsWire{Verbs: v, Side: s, access: verbs.Remote}
	switch {
	case s.plan.Test.Atomic():
		w.access = verbs.Atomics
	case s.plan.Test.Sends() || v.control == verbs.SRD:
		w.access = verbs.Local
	}
	if w.device, err = verbs.Open(v.Port, s.plan.CM); err != nil || !s.plan.CM {
		return w, err
	}
	addresses := v.Addresses
	if gid := w.device.Address.GID; v.Port.GID >= 0 { // On RoCE, a GID is one of the addresses.
		addresses = append([]netip.Addr{gid.Unmap()}, addresses...)
	}
	w.manager, err = w.device.Manage(addresses)
	return w, err
}

// config describes a QP with room for one transfer each way.
func (w *verbsWire) config(t verbs.Type) verbs.Config {
	knob := w.Tuning.or
	config := verbs.Config{
		Type: t, Requests: w.cqs[requests], Receives: w.cqs[receives], SendDepth: 1, ReceiveDepth: 1, Access: w.access,
		SendList: knob(knobList, 1), ReceiveList: knob(knobRecvList, 1),
		Path: verbs.Path{
			MTU: w.limits.MTU, SL: knob(knobSL, 0), HopLimit: knob(knobHops, usualHops), Class: knob(knobClass, 0),
			PKeyIndex: knob(knobPKey, 0), Timeout: knob(knobTimeout, usualTimeout),
			Retries: knob(knobRetries, usualRetries), Reads: w.limits.Reads, TOS: knob(KnobTOS, 0),
		},
	}
	if w.plan.CM {
		config.Timeout = knob(knobTimeout, 0)
	}
	return config
}

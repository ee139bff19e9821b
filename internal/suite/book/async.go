package book

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/dapl"
)

// subjects holds what dat.h lets the handle of an asynchronous event be. Other numbers may name any object.
var subjects = map[dapl.EventNumber][]dapl.HandleType{
	dapl.EventAsyncEVDOverflow:    {dapl.TypeEVD, dapl.TypeIA},
	dapl.EventAsyncIACatastrophic: {dapl.TypeIA},
	dapl.EventAsyncEPBroken:       {dapl.TypeEP, dapl.TypeSRQ},
}

// lastReasons holds the highest reason that dat.h has for each type of object. The lowest is zero.
var lastReasons = map[dapl.HandleType]dapl.AsyncReason{
	dapl.TypeIA: dapl.ReasonIAOtherError, dapl.TypeEVD: dapl.ReasonEVDOtherError,
	dapl.TypeEP: dapl.ReasonSRQSoftHighWatermarkEvent, dapl.TypeSRQ: dapl.ReasonSRQLowWatermarkEvent,
}

func (b *Book) checkAsync(d *dispatcher, event *dapl.Event) {
	name, a := event.Number.String(), d.adapter
	if !defined(event.Number) {
		kind := "any event"
		if d == a.async && a.struck {
			kind = "the event after a catastrophic error"
		}
		b.report(Breach{kind + ": event_number", "one that DAT defines", name})
		return
	}
	if d != a.async {
		b.report(Breach{name + ": dispatcher", "the asynchronous one", d.Handle().String()})
	}
	switch event.Number {
	case dapl.EventAsyncEVDOverflow:
		a.overflowed, b.causes.Failure = true, true
	case dapl.EventAsyncIACatastrophic:
		a.struck = true
	case dapl.EventAsyncEPBroken:
		if e := b.endpoints[event.Async.Handle]; e != nil {
			e.told, e.warned = e.told || e.pool == nil || b.causes.Failure, true
		}
	}
	subject, known := a.kinds[event.Async.Handle]
	if allowed := subjects[event.Number]; allowed != nil && (!known || !slices.Contains(allowed, subject)) {
		b.report(Breach{name + ": dat_handle", fmt.Sprint("one of ", allowed), event.Async.Handle.String()})
		subject, known = allowed[0], true
	}
	if reason := event.Async.Reason; known && (reason < 0 || reason > lastReasons[subject]) {
		b.report(Breach{"asynchronous event: reason", "one that dat.h has for " + subject.String(), fmt.Sprint(reason)})
	} else if event.Number == dapl.EventAsyncEVDOverflow && subject == dapl.TypeEVD &&
		reason != dapl.ReasonEVDOverflowError {
		b.report(Breach{name + ": reason", "DAT_EVD_OVERFLOW_ERROR", fmt.Sprint(reason)})
	}
}

// defined reports whether DAT has a name for a value.
func defined(value fmt.Stringer) bool { return !strings.HasPrefix(value.String(), "unknown") }

func (a *adapter) gap(breach Breach) {
	if !slices.ContainsFunc(a.gaps, func(other Breach) bool { return other.What == breach.What }) {
		a.gaps = append(a.gaps, breach)
	}
}

func (b *Book) reportGaps(a *adapter) {
	for _, breach := range a.gaps {
		if !a.overflowed {
			b.report(breach)
		}
	}
}

// Package dtestx registers the tests of `dtestx pair` as cases.
package dtestx

import (
	"errors"
	"time"

	"github.com/daplharness/dtestx/atomics"
	"github.com/daplharness/dtestx/internal/host/diagnose"
	"github.com/daplharness/dtestx/internal/result/offer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
	"github.com/daplharness/dtestx/ud"
)

const (
	defaultBytes = 256
	// oddLarge spans many packets, and ends in the middle of a word.
	oddLarge = 1<<20 + 3
	// wait is generous, so that a busy machine fails no case.
	wait = 10 * time.Second
)

func init() {
	basis := suite.Header("dat_ib_extensions.h")
	suite.Register(
		suite.Case{Name: "dtestx/connected", LikePair: true, Ranks: 2, Basis: basis, Run: Connected(defaultBytes),
			Rule: "Write with immediate data, compare-and-swap and fetch-and-add work in both directions on one connection, " +
				"with every bit in use."},
		suite.Case{Name: "dtestx/connected-large", LikePair: true, Ranks: 2, Basis: basis, Run: Connected(oddLarge),
			Rule: "A write with immediate data of many packets delivers every byte, and none past its end."},
		suite.Case{Name: "dtestx/ud", LikePair: true, Ranks: 2, Needs: suite.UD, Basis: basis,
			Run:  Datagrams(ud.Options{Endpoints: 4, Bytes: defaultBytes}),
			Rule: "Two UD endpoints can resolve each other repeatedly, free the duplicates, and still exchange datagrams."},
		suite.Case{Name: "dtestx/ud-multi", LikePair: true, Ranks: 2, Needs: suite.UD, Basis: basis,
			Run:  Datagrams(ud.Options{Endpoints: 4, Multi: true, Bytes: defaultBytes}),
			Rule: "Each address handle leads to the UD endpoint that accepted its request, and to no other."},
		suite.Case{Name: "dtestx/ud-many", LikePair: true, Ranks: 2, Needs: suite.UD, Basis: basis,
			Run:  Datagrams(ud.Options{Endpoints: 200, Multi: true, Bytes: defaultBytes}),
			Rule: "With 64 resolutions outstanding in each direction, every one completes once and leads to its own endpoint."},
	)
}

// Connected is the body of a two-rank case that runs the connected test.
func Connected(bytes int) func(*suite.T) {
	return func(t *suite.T) {
		l := join(t)
		outcomes, err := atomics.Run(t.Context(), l, atomics.Options{Bytes: bytes})
		finish(t, l, err)
		for _, outcome := range outcomes {
			if outcome.Skipped != "" {
				skip(t, outcome.Test+": "+outcome.Skipped)
			}
		}
	}
}

// Datagrams is the body of a two-rank case that runs the UD test.
func Datagrams(options ud.Options) func(*suite.T) {
	return func(t *suite.T) {
		l := join(t)
		_, err := ud.Run(t.Context(), l, options)
		finish(t, l, err)
	}
}

func join(t *suite.T) *link.Link {
	observer := link.Observer{Step: t.Step, Result: func(line string) { t.Logf("%s", line) }}
	l, err := link.New(fixture.Open(t).IA, ucm.Role(t.Rank()), t.Deadline(wait), observer)
	if errors.Is(err, link.ErrNoExtension) {
		skip(t, err.Error())
	}
	t.Must(err)
	t.Must(l.Listen(t.Qualifier()))
	t.Must(l.Join(t.Context(), t.Group()))
	return l
}

// finish skips the case if the device or the machine cannot run it, and otherwise judges err.
func finish(t *suite.T, l *link.Link, err error) {
	if _, unfit := errors.AsType[*link.UnfitError](err); unfit {
		skip(t, err.Error())
	}
	if register, ok := errors.AsType[*link.RegisterError](err); ok && !t.Provider.Software {
		if limit := diagnose.Memlock(register.Needed); limit != nil {
			t.Skipf("%v", limit)
		}
	}
	t.Must(err)
	t.Step("free everything")
	t.Must(l.Close())
}

// skip gives up on a test that the provider's attributes rule out. If they offer less than they must, the case fails.
func skip(t *suite.T, reason string) {
	a := fixture.Open(t)
	for _, feature := range []offer.Feature{offer.Extensions, offer.CmpAndSwap, offer.FetchAndAdd, offer.UD} {
		a.Offers(feature)
	}
	for _, limit := range offer.Limits() {
		a.CheckLimit(limit)
	}
	t.Skipf("%s", reason)
}

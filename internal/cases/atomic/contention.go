package atomic

import (
	"fmt"
	"math"
	"slices"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/cases/transfer"
	"github.com/daplharness/dtestx/internal/suite"
	"github.com/daplharness/dtestx/internal/suite/fixture"
)

func init() {
	suite.Register(
		suite.Case{Name: "atomic/contending-endpoints", Basis: basis, Run: contendingEndpoints,
			Rule: "Adds and swaps on one word from several endpoints and threads have the results of some sequential order."},
		suite.Case{Name: "atomic/contending-processes", Basis: basis, Ranks: 3, Run: contendingProcesses,
			Rule: "Adds and swaps on one word from several processes, its owner among them, " +
				"have the results of some sequential order."},
	)
}

// start is low enough that the word wraps round during a run.
const start = math.MaxUint64 - 1<<40

// contend posts bursts of adds, and of swaps that hit unless another requester got in between.
func contend(t *suite.T, e *fixture.Endpoint, word dapl.RemoteSegment, id int) []step {
	const burst = 4
	rounds := 25
	if t.Thorough() {
		rounds = 2500
	}
	results, increment := e.Buffer(burst*wordSize), uint64(1<<33+id+1)
	var steps []step
	for guess := uint64(start); len(steps) < rounds*burst; guess = steps[len(steps)-1].New {
		operations := [burst]operation{swap(guess, guess+increment), add(increment),
			swap(guess+2*increment, guess+3*increment), add(increment)}
		for i, o := range operations {
			t.Must(o.post(e, uint64(i), word, results.Segment(i*wordSize, wordSize)))
		}
		for i, o := range operations {
			e.Sent(uint64(i))
			old := results.Word(i * wordSize)
			steps = append(steps, step{old, o.after(old)})
		}
	}
	return steps
}

func checkHistory(t *suite.T, word *fixture.Buffer, history [][]step) {
	if err := sequential(start, word.Word(0), history); err != nil {
		t.Errorf("a sequential history", "%v", err)
	}
}

func contendingEndpoints(t *suite.T) {
	a := transfer.FetchAndAdd.Open(t)
	word := a.Buffer(wordSize)
	word.SetWord(0, start)
	requesters := make([]*fixture.Endpoint, 4)
	for i := range requesters {
		requesters[i], _ = a.Pair()
	}
	history := make([][]step, len(requesters))
	t.Parallel(len(requesters), func(i int) { history[i] = contend(t, requesters[i], word.AllRemote(), i) })
	checkHistory(t, word, history)
}

func contendingProcesses(t *suite.T) {
	a := transfer.FetchAndAdd.Open(t)
	word, e := a.Buffer(wordSize), a.Endpoint()
	word.SetWord(0, start)
	listener, target := a.ListenAcross()
	e.Dial(target, nil)
	if listener != nil {
		for range t.Size() {
			listener.Accept(a.Endpoint())
		}
	}
	e.Expect(dapl.EventEstablished)
	remote := fixture.Share(t, "key", word.AllRemote())[fixture.Server]
	history := fixture.Share(t, "history", contend(t, e, remote, t.Rank()))
	if listener != nil {
		checkHistory(t, word, history)
	}
}

// step is an operation that was carried out, with the value that it found.
type step struct{ Old, New uint64 }

// sequential returns an error unless one order of all steps takes a word from first to last, with
// each step finding what the one before left, and each requester's steps in their own order. Steps
// must never bring back a value that the word had before.
func sequential(first, last uint64, requesters [][]step) error {
	pending := slices.Clone(requesters)
	for value := first; ; {
		changer := -1
		for i := range pending {
			// Those that change nothing can only go before the one that does.
			for len(pending[i]) > 0 && pending[i][0] == (step{value, value}) {
				pending[i] = pending[i][1:]
			}
			if len(pending[i]) == 0 || pending[i][0].Old != value {
				continue
			}
			if changer >= 0 {
				return fmt.Errorf("requesters %d and %d both changed the word from %#x", changer, i, value)
			}
			changer = i
		}
		if changer < 0 {
			return finished(value, last, pending)
		}
		value, pending[changer] = pending[changer][0].New, pending[changer][1:]
	}
}

func finished(value, last uint64, pending [][]step) error {
	for i, steps := range pending {
		if len(steps) > 0 {
			return fmt.Errorf("requester %d found %#x, but the history stops at %#x", i, steps[0].Old, value)
		}
	}
	if value != last {
		return fmt.Errorf("the word holds %#x, but the history ends at %#x", last, value)
	}
	return nil
}

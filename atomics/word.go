package atomics

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/internal/base/awake"
	"github.com/daplharness/dtestx/link"
)

const (
	// wordSize is that of the word at the start of the target, on which atomics operate.
	wordSize = 8
	// latePause is the time between looks at a word that the C tool is late to change.
	latePause = 10 * time.Millisecond
)

func (s *side) compareAndSwap(ctx context.Context) error { return s.play(ctx, swaps, swapsWithC) }
func (s *side) fetchAndAdd(ctx context.Context) error    { return s.play(ctx, adds, addsWithC) }

func (s *side) word() uint64 { return binary.NativeEndian.Uint64(s.target()) }

func (s *side) play(ctx context.Context, test, withC script) error {
	if s.WithC() {
		test = withC
	}
	me, peer := s.Role, s.Role.Other()
	overwritten, words := s.word(), test.initial
	binary.NativeEndian.PutUint64(s.target(), words[me])
	if err := s.Sync(ctx, "word set", firstPause); err != nil {
		return err
	}
	for i, round := range test.rounds {
		if err := s.operate(ctx, test.kind, round.operations[me], words[peer]); err != nil {
			return err
		}
		words[peer] = round.operations[me].apply(test.kind, words[peer])
		words[me] = round.operations[peer].apply(test.kind, words[me])
		if err := s.Sync(ctx, "operation done", round.pause); err != nil {
			return err
		}
		// Nothing holds the C tool back between its rounds, so the word may have moved on already.
		if s.WithC() && i < len(test.rounds)-1 {
			continue
		}
		if err := s.checkWord(ctx, words[me]); err != nil {
			return err
		}
	}
	if !s.WithC() {
		binary.NativeEndian.PutUint64(s.target(), overwritten) // Now the target must be the payload again.
	}
	return s.checkTarget()
}

// operate runs one operation on the peer's word, which must have held want.
func (s *side) operate(ctx context.Context, kind dapl.ExtensionType, op operation, want uint64) error {
	fetched := s.control.Bytes()[offsetFetched:][:wordSize]
	binary.NativeEndian.PutUint64(fetched, ^want)
	word, result := s.remote.Slice(0, wordSize), s.control.Segment(offsetFetched, wordSize)
	var err error
	if kind == dapl.ExtFetchAndAdd {
		err = s.ep.PostFetchAndAdd(cookieAtomic, dapl.CompletionDefault, word, op.operand, result)
	} else {
		err = s.ep.PostCmpAndSwap(cookieAtomic, dapl.CompletionDefault, word, op.compare, op.operand, result)
	}
	if err != nil {
		return err
	}
	if _, err := s.completeExtended(ctx, s.queues.Requests, cookieAtomic, kind, "the atomic's completion"); err != nil {
		return err
	}
	got := binary.NativeEndian.Uint64(fetched)
	s.Detailf("operand %#x, compare %#x: fetched %#x", op.operand, op.compare, got)
	return link.Expect("the fetched value", got, want)
}

// checkWord checks what the peer has left in this side's word. The C tool gets time to catch up.
func (s *side) checkWord(ctx context.Context, want uint64) error {
	for start := awake.Now(); s.WithC() && s.word() != want && awake.Since(start) < s.Timeout; {
		if err := s.Sync(ctx, "", latePause); err != nil {
			return err
		}
	}
	if err := link.Expect("this side's word after the peer's operation", s.word(), want); err != nil {
		return err
	}
	return s.Sync(ctx, "word checked", 0)
}

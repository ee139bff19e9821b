package testenv

import (
	"errors"
	"sync"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/proc/group"
)

// Ranks plays a group of size ranks in this process, each with an adapter of its own on the provider.
// It stands in for a launcher in the examples, so it panics if a rank fails. It needs MainOnFabric.
func Ranks(size int, provider string, play func(harness.Group, *dapl.IA) error) {
	hub, failures := group.NewHub(size), make([]error, size)
	var ranks sync.WaitGroup
	for rank := range size {
		member, leave := hub.Local(rank)
		defer leave()
		ia, err := dapl.Open(provider)
		if err != nil {
			panic(err)
		}
		defer func() { _ = ia.Close() }()
		ranks.Go(func() {
			if failures[rank] = play(member, ia); failures[rank] != nil {
				member.Fail(failures[rank])
			}
		})
	}
	ranks.Wait()
	if err := errors.Join(failures...); err != nil {
		panic(err)
	}
}

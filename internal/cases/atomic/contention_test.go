package atomic

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSequentialAcceptsAnInterleaving(t *testing.T) {
	assert.NoError(t, sequential(0, 9, [][]step{{{0, 1}, {3, 9}}, {{1, 3}, {9, 9}}, {{1, 1}, {3, 3}}}))
}

func TestSequentialRejects(t *testing.T) {
	for reason, history := range map[string][][]step{
		"both changed the word from 0x0": {{{0, 9}}, {{0, 9}}},
		"requester 1 found 0x5":          {{{0, 9}}, {{5, 5}}},
		"requester 0 found 0x1":          {{{1, 9}, {0, 1}}},
		"the history ends at 0x1":        {{{0, 1}}},
	} {
		assert.ErrorContains(t, sequential(0, 9, history), reason)
	}
}

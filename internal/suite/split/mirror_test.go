package split

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each side writes its own bytes, which lie between the other's, and the messages cross on the way.
func TestChangesToDifferentBytesMeetInBothCopies(t *testing.T) {
	const id, size = 7, 3*blockSize + 5
	for seed := range uint64(20) {
		random, want := rand.New(rand.NewPCG(seed, 0)), make([]byte, size)
		copies, mirrors := [2][]byte{make([]byte, size), make([]byte, size)}, [2]*mirror{newMirror(), newMirror()}
		for s, m := range mirrors {
			m.add(id, copies[s])
		}
		mirrors[near].watch(id)
		mirrors[far].apply(mirrors[near].changes())
		var underWay [2][][]change
		deliver := func(from int) {
			mirrors[1-from].apply(underWay[from][0])
			underWay[from] = underWay[from][1:]
		}
		for range 300 {
			switch s := random.IntN(2); random.IntN(4) {
			case 0:
				underWay[s] = append(underWay[s], mirrors[s].changes())
			case 1:
				if len(underWay[s]) > 0 {
					deliver(s)
				}
			default:
				at, value := random.IntN(size/2)*2+s, byte(random.IntN(4))
				copies[s][at], want[at] = value, value
			}
		}
		for s, m := range mirrors {
			for underWay[s] = append(underWay[s], m.changes()); len(underWay[s]) > 0; {
				deliver(s)
			}
		}
		require.True(t, bytes.Equal(want, copies[near]) && bytes.Equal(want, copies[far]), "seed %d", seed)
		assert.False(t, mirrors[near].differs())
	}
}

func TestMemoryThatNoTransferNamesIsNotSent(t *testing.T) {
	m := newMirror()
	m.add(1, bytes.Repeat([]byte{1}, 100))
	assert.Empty(t, m.changes())
	assert.Zero(t, m.watched())
}

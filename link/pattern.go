package link

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// patternBlock is how much of a pattern Verify holds at a time.
const patternBlock = 4096

// Pattern is a stream of bytes that depends on its value, and in which no stretch repeats, so data
// that is lost, misplaced or another's does not match.
type Pattern uint64

func (p Pattern) source() *rand.PCG { return rand.NewPCG(uint64(p), uint64(p)) }

func generate(source *rand.PCG, buffer []byte, mask uint64) {
	const word = 8
	for ; len(buffer) >= word; buffer = buffer[word:] {
		binary.LittleEndian.PutUint64(buffer, source.Uint64()^mask)
	}
	if len(buffer) > 0 {
		copy(buffer, binary.LittleEndian.AppendUint64(nil, source.Uint64()^mask))
	}
}

// Fill writes the pattern.
func (p Pattern) Fill(buffer []byte) { generate(p.source(), buffer, 0) }

// Spoil writes the pattern's complement, so that no byte can match by chance.
func (p Pattern) Spoil(buffer []byte) { generate(p.source(), buffer, ^uint64(0)) }

// Verify is an error that names the first wrong byte, unless buffer holds the pattern.
func (p Pattern) Verify(buffer []byte) error {
	source, block := p.source(), make([]byte, min(patternBlock, len(buffer)))
	for start := 0; start < len(buffer); start += patternBlock {
		got := buffer[start:min(start+patternBlock, len(buffer))]
		want := block[:len(got)]
		generate(source, want, 0)
		if bytes.Equal(got, want) {
			continue
		}
		for i := range got {
			if got[i] != want[i] {
				return fmt.Errorf("byte %d of %d is %#02x, expected %#02x", start+i, len(buffer), got[i], want[i])
			}
		}
	}
	return nil
}

package split

import (
	"bytes"
	"crypto/subtle"
	"sync"
	"unsafe"
)

// blockSize is the unit in which memory is compared.
const blockSize = 4096

// mirror keeps pieces of memory alike in two processes. Either's code or device may write to them, so each tells the
// other how its copy differs from the shadow: the state on which they last agreed.
type mirror struct {
	mu     sync.Mutex
	pieces map[uint64]*piece
}

// piece is one dapl.Memory. It goes by its address in the near process.
type piece struct {
	bytes []byte
	// shadow is nil until the far process needs the content.
	shadow []byte
	// fresh is true until the other process has been told to watch the piece too.
	fresh bool
}

// change is a run of bytes that differ from the shadow, as the exclusive or of the two. Changes to different bytes
// can thus cross on the way.
type change struct {
	Piece  uint64
	Offset int
	Flips  []byte
}

func newMirror() *mirror { return &mirror{pieces: map[uint64]*piece{}} }

func addressOf(memory []byte) uint64 {
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(memory))))
}

func (m *mirror) add(id uint64, memory []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pieces[id] = &piece{bytes: memory}
}

func (m *mirror) remove(id uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.pieces, id)
}

// watch starts to keep a piece alike. The far process's copy is zero until then.
func (m *mirror) watch(id uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if p := m.pieces[id]; p != nil && p.shadow == nil {
		p.shadow, p.fresh = make([]byte, len(p.bytes)), true
	}
}

// watched is how many bytes are kept alike.
func (m *mirror) watched() (total int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.pieces {
		total += len(p.shadow)
	}
	return total
}

// differs reports whether there are changes to tell.
func (m *mirror) differs() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.pieces {
		if p.fresh || p.shadow != nil && !bytes.Equal(p.bytes, p.shadow) {
			return true
		}
	}
	return false
}

func (m *mirror) changes() (all []change) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, p := range m.pieces {
		if p.fresh {
			all, p.fresh = append(all, change{Piece: id}), false
		}
		for offset := 0; offset < len(p.shadow); offset += blockSize {
			end := min(offset+blockSize, len(p.shadow))
			now, shadow := p.bytes[offset:end], p.shadow[offset:end]
			if bytes.Equal(now, shadow) {
				continue
			}
			// A device may be writing, so the memory is read once.
			flips := bytes.Clone(now)
			subtle.XORBytes(flips, flips, shadow)
			subtle.XORBytes(shadow, shadow, flips)
			trimmed := bytes.TrimLeft(flips, "\x00")
			all = append(all, change{id, end - len(trimmed), bytes.TrimRight(trimmed, "\x00")})
		}
	}
	return all
}

// apply writes only the bytes that the other process changed, since this one may have changed their neighbours.
func (m *mirror) apply(changes []change) {
	for _, c := range changes {
		m.watch(c.Piece)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range changes {
		p := m.pieces[c.Piece]
		if p == nil {
			continue // It was unmapped meanwhile.
		}
		for i, flip := range c.Flips {
			if at := c.Offset + i; flip != 0 {
				p.shadow[at] ^= flip
				p.bytes[at] = p.shadow[at]
			}
		}
	}
}

package dapl

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"unsafe"
)

// ErrRegistered is returned by Memory.Close while an LMR covers some of the memory.
var ErrRegistered = errors.New("dapl: the memory is still registered")

// Memory is zeroed, page-aligned memory outside the Go heap, which a device may use at any time.
type Memory struct {
	mu      sync.Mutex
	bytes   []byte
	regions map[*LMR]struct{}
}

// Alloc maps size bytes.
func Alloc(size int) (*Memory, error) {
	bytes, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("dapl: mapping %d bytes: %w", size, err)
	}
	return &Memory{bytes: bytes, regions: map[*LMR]struct{}{}}, nil
}

// Bytes returns the memory, or nil after Close. The slice must not be used after Close.
func (m *Memory) Bytes() []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bytes
}

// Address returns the address of the first byte.
func (m *Memory) Address() uint64 { return addressOf(m.Bytes()) }

func addressOf(bytes []byte) uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(bytes)))) }

// Close unmaps the memory.
func (m *Memory) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bytes == nil {
		return nil
	}
	for lmr := range m.regions {
		if !lmr.Closed() {
			return ErrRegistered
		}
	}
	bytes := m.bytes
	m.bytes = nil
	if r := currentRelay(); r != nil {
		r.Unmapping(bytes)
	}
	return syscall.Munmap(bytes)
}

func (m *Memory) forget(lmr *LMR) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.regions, lmr)
}

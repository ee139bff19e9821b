package atomics

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/link"
)

// The guard follows the target, and shows a write that runs past it.
const (
	guardSize                 = 64
	guardPattern link.Pattern = 0x6A4D
)

func (s *side) allocData(size int) (err error) {
	if s.data, err = s.Alloc(size + guardSize + size); err != nil {
		return err
	}
	s.size = size
	payload(s.Role.Other()).Spoil(s.target())
	guardPattern.Fill(s.guard())
	return nil
}

func (s *side) target() []byte { return s.data.Bytes()[:s.size] }
func (s *side) guard() []byte  { return s.data.Bytes()[s.size:][:guardSize] }
func (s *side) source() []byte { return s.data.Bytes()[s.size+guardSize:] }

// describe swaps descriptors over the connection, and checks the peer's against a copy that came
// through the group.
func (s *side) describe(ctx context.Context) error {
	sent, err := s.sendDescriptor(ctx)
	if err != nil {
		return err
	}
	received, err := s.receiveDescriptor(ctx)
	if err != nil {
		return err
	}
	original, err := s.Swap(ctx, "descriptors", sent)
	if err != nil {
		return err
	}
	if !bytes.Equal(received, original) {
		return errors.New("the peer's descriptor differs from the one that it sent")
	}
	return link.Expect("the size of the peer's buffer", int(s.remote.Length), s.size)
}

// describeToC hears the C tool's descriptor first. That tool writes and demands exactly its own
// size, so the buffers follow it.
func (s *side) describeToC(ctx context.Context) error {
	if _, err := s.receiveDescriptor(ctx); err != nil {
		return err
	}
	size := int(s.remote.Length)
	if limit := max(s.Bytes, MaxPeerBytes); size < MinBytes || size > limit {
		return link.Unfitf("the peer has a buffer of %d bytes; this side takes %d to %d, "+
			"unless it is given a larger size itself", size, MinBytes, limit)
	}
	if size != s.Bytes {
		s.Resultf("Using the peer's buffer size, %d bytes", size)
	}
	if err := s.allocData(size); err != nil {
		return err
	}
	_, err := s.sendDescriptor(ctx)
	return err
}

func (s *side) sendDescriptor(ctx context.Context) ([]byte, error) {
	message := s.control.Bytes()[offsetSent:][:link.DescriptorSize]
	link.PutDescriptor(message, s.data.Remote(0, s.size))
	sent := s.control.Segment(offsetSent, len(message))
	if err := s.ep.PostSend(cookieDescriptorOut, dapl.CompletionDefault, sent); err != nil {
		return nil, err
	}
	_, err := s.complete(ctx, s.queues.Requests, cookieDescriptorOut, "the send of the descriptor")
	return message, err
}

func (s *side) receiveDescriptor(ctx context.Context) ([]byte, error) {
	event, err := s.complete(ctx, s.queues.Receives, cookieDescriptorIn, "the peer's descriptor")
	if err != nil {
		return nil, err
	}
	message := s.control.Bytes()[offsetReceived:][:link.DescriptorSize]
	s.remote = link.Descriptor(message)
	s.Detailf("the peer's buffer: address %#x, %d bytes, key %#x", s.remote.Address, s.remote.Length, s.remote.Key)
	return message, link.Expect("the length of the peer's descriptor", int(event.DTO.Length), len(message))
}

// checkTarget verifies the guard and, unless the C tool wrote it, every byte of the target.
func (s *side) checkTarget() error {
	if err := guardPattern.Verify(s.guard()); err != nil {
		return fmt.Errorf("memory past the target was written: %w", err)
	}
	if s.WithC() {
		return nil // Its payload is mostly uninitialised.
	}
	if err := payload(s.Role.Other()).Verify(s.target()); err != nil {
		return fmt.Errorf("the payload is corrupt: %w", err)
	}
	return nil
}

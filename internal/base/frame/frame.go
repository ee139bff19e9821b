// Package frame carries JSON messages over a byte stream, each behind a 4-byte big-endian length.
package frame

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Limit is the largest message, in bytes.
const Limit = 64 << 20

const headerSize = 4

// Write sends one message, in a single call of w.Write.
func Write[M any](w io.Writer, message M) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(body) > Limit {
		return tooLarge(int64(len(body)))
	}
	packet := binary.BigEndian.AppendUint32(make([]byte, 0, headerSize+len(body)), uint32(len(body)))
	_, err = w.Write(append(packet, body...))
	return err
}

// Read receives one message, and reads nothing past it. It returns io.EOF only if the stream
// ended between messages. Memory grows with the bytes that arrive, not with the length claimed.
func Read[M any](r io.Reader) (M, error) {
	var message M
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return message, err
	}
	size := int64(binary.BigEndian.Uint32(header[:]))
	if size > Limit {
		return message, tooLarge(size)
	}
	var body bytes.Buffer
	if _, err := io.CopyN(&body, r, size); err != nil {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return message, err
	}
	if err := json.Unmarshal(body.Bytes(), &message); err != nil {
		return message, fmt.Errorf("garbled control message: %w", err)
	}
	return message, nil
}

func tooLarge(size int64) error {
	return fmt.Errorf("control message of %d bytes; the limit is %d", size, Limit)
}

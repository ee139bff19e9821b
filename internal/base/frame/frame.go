// Package frame carries messages over a byte stream, each behind a 4-byte big-endian length.
package frame

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Limit is the largest message, in bytes.
const Limit = 64 << 20

const headerSize = 4

// Write sends one message as JSON, in a single call of w.Write.
func Write[M any](w io.Writer, message M) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return WriteBytes(w, body)
}

// WriteBytes sends one message as it is, in a single call of w.Write.
func WriteBytes(w io.Writer, body []byte) error {
	if len(body) > Limit {
		return tooLarge(int64(len(body)))
	}
	_, err := w.Write(slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body))
	return err
}

// Read receives one message of Write, as ReadBytes does.
func Read[M any](r io.Reader) (message M, err error) {
	body, err := ReadBytes(r)
	if err != nil {
		return message, err
	}
	return Decode[M](body)
}

// Decode reads the JSON of a message.
func Decode[M any](body []byte) (message M, err error) {
	if err := json.Unmarshal(body, &message); err != nil {
		return message, fmt.Errorf("garbled control message: %w", err)
	}
	return message, nil
}

// ReadBytes receives one message, and reads nothing past it. It returns io.EOF only if the stream
// ended between messages. Memory grows with the bytes that arrive, not with the length claimed.
func ReadBytes(r io.Reader) ([]byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[:]))
	if size > Limit {
		return nil, tooLarge(size)
	}
	const usual = 4096
	body := bytes.NewBuffer(make([]byte, 0, min(size, usual)+bytes.MinRead))
	_, err := io.CopyN(body, r, size)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return body.Bytes(), err
}

func tooLarge(size int64) error {
	return fmt.Errorf("control message of %d bytes; the limit is %d", size, Limit)
}

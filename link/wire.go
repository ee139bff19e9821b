package link

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/daplharness/dtestx/dapl"
)

const (
	// DescriptorSize is the size of the message in which a side describes its target buffer.
	DescriptorSize = 16
	// IndexSize is the size of the private data, an endpoint's index.
	IndexSize = 4
)

// PutDescriptor writes the C tool's description of a buffer: address, length and key, big-endian.
// Like Descriptor, and like encoding/binary, it panics on fewer than DescriptorSize bytes.
func PutDescriptor(to []byte, buffer dapl.RemoteSegment) {
	binary.BigEndian.PutUint64(to, buffer.Address)
	binary.BigEndian.PutUint32(to[8:], buffer.Length)
	binary.BigEndian.PutUint32(to[12:], buffer.Key)
}

// Descriptor reads what PutDescriptor wrote.
func Descriptor(from []byte) dapl.RemoteSegment {
	return dapl.RemoteSegment{
		Address: binary.BigEndian.Uint64(from),
		Length:  binary.BigEndian.Uint32(from[8:]),
		Key:     binary.BigEndian.Uint32(from[12:]),
	}
}

// IndexData is the private data that asks for the peer's endpoint of that index.
func IndexData(index uint32) []byte { return binary.BigEndian.AppendUint32(nil, index) }

// Index reads what IndexData made. Providers may report more private data than was sent.
func Index(privateData []byte) (uint32, error) {
	if len(privateData) < IndexSize {
		return 0, fmt.Errorf("the private data has %d bytes, too few for an endpoint index", len(privateData))
	}
	return binary.BigEndian.Uint32(privateData), nil
}

// RequestedIndex is the index in a connection request.
func RequestedIndex(request *dapl.CR) (uint32, error) {
	if request == nil {
		return 0, errors.New("link: the event holds no connection request")
	}
	param, err := request.Query()
	if err != nil {
		return 0, err
	}
	return Index(param.PrivateData)
}

package link_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/daplharness/dtestx/dapl"
	"github.com/daplharness/dtestx/harness"
	"github.com/daplharness/dtestx/internal/test/testenv"
	"github.com/daplharness/dtestx/link"
	"github.com/daplharness/dtestx/ucm"
)

func TestMain(m *testing.M) { testenv.MainOnFabric(m) }

// Two links meet, and tell each other where a buffer is.
func ExampleLink() {
	testenv.Ranks(2, "soft-ucm", func(group harness.Group, ia *dapl.IA) (err error) {
		l, err := link.New(ia, ucm.Role(group.Rank()), time.Minute, link.Observer{})
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, l.Close()) }() // This frees the buffer too.
		if err := l.Join(group.Context(), group); err != nil {
			return err
		}
		size := 1000 * (1 + group.Rank())
		buffer, err := l.Alloc(size)
		if err != nil {
			return err
		}
		ours := make([]byte, link.DescriptorSize)
		link.PutDescriptor(ours, buffer.Remote(0, size))
		theirs, err := l.Swap(group.Context(), "buffers", ours)
		if err == nil && l.Role == ucm.Server {
			fmt.Println("the client offers", link.Descriptor(theirs).Length, "bytes")
		}
		return err
	})
	// Output: the client offers 2000 bytes
}

func ExampleAwait() {
	testenv.Ranks(1, "soft-ucm", func(_ harness.Group, ia *dapl.IA) error {
		evd, err := ia.CreateEVD(8, dapl.StreamDTO, nil)
		if err != nil {
			return err
		}
		_, err = link.Await(context.Background(), evd, 10*time.Millisecond, "a reply")
		fmt.Println(err, errors.Is(err, link.ErrTimeout))
		return link.Quiet(evd)
	})
	// Output: timed out after 10ms waiting for a reply true
}

func ExamplePattern() {
	const pattern = link.Pattern(7)
	buffer := make([]byte, 100)
	pattern.Fill(buffer)
	fmt.Println(pattern.Verify(buffer))
	buffer[42]++
	fmt.Printf("%.14v\n", pattern.Verify(buffer))
	// Output:
	// <nil>
	// byte 42 of 100
}

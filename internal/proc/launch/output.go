package launch

import (
	"bytes"
	"fmt"
	"io"
)

// keptOutput is how much of each end of a worker's output is kept.
const keptOutput = 32 << 10

// capture keeps the start and the end of an output of any length, and passes whole lines on.
type capture struct {
	head, tail []byte
	total      int64

	live    io.Writer
	partial []byte
}

func (c *capture) Write(data []byte) (int, error) {
	c.total += int64(len(data))
	room := min(keptOutput-len(c.head), len(data))
	c.head = append(c.head, data[:room]...)
	c.tail = append(c.tail, data[room:]...)
	if excess := len(c.tail) - keptOutput; excess > 0 {
		c.tail = c.tail[excess:]
	}
	if c.live != nil {
		c.partial = append(c.partial, data...)
		if len(c.partial) > keptOutput {
			c.pass(len(c.partial))
		}
		c.pass(bytes.LastIndexByte(c.partial, '\n') + 1)
	}
	return len(data), nil
}

func (c *capture) pass(size int) {
	if size > 0 {
		_, _ = c.live.Write(c.partial[:size])
		c.partial = c.partial[size:]
	}
}

// finish returns what was kept.
func (c *capture) finish() string {
	c.pass(len(c.partial))
	if missing := c.total - int64(len(c.head)+len(c.tail)); missing > 0 {
		return fmt.Sprintf("%s\n[%d bytes left out]\n%s", c.head, missing, c.tail)
	}
	return string(c.head) + string(c.tail)
}

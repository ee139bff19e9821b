package result

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/daplharness/dtestx/internal/base/lazy"
)

// The size of a leaked block changes with the build, so it is no part of a failure's signature. Known findings and
// replays may name it.

const leakedBlocks = "heap blocks made in "

var sizedBlocks = lazy.Regexp(`heap blocks of (\d+|#) bytes made in `)

// BlockIn returns the size of the heap blocks that a text names, or 0.
func BlockIn(text string) (size int64) {
	if strings.Contains(text, "heap blocks of ") {
		if match := sizedBlocks().FindStringSubmatch(text); match != nil {
			size, _ = strconv.ParseInt(match[1], 10, 64)
		}
	}
	return size
}

// WithBlock returns a signature that names this size, or with 0 none.
func WithBlock(signature string, size int64) string {
	if strings.Contains(signature, "heap blocks of ") {
		signature = sizedBlocks().ReplaceAllString(signature, leakedBlocks)
	}
	if size == 0 {
		return signature
	}
	return strings.Replace(signature, leakedBlocks, Sign(fmt.Sprintf("heap blocks of %d bytes made in", size))+" ", 1)
}

// Sized is the signature with the size of the leaked blocks, if there is one.
func (f Failure) Sized() string {
	if f.Block == 0 {
		return f.Signature
	}
	return WithBlock(f.Signature, f.Block)
}

// moveBlock takes the size out of the signature.
func (f *Failure) moveBlock() {
	if size := cmp.Or(BlockIn(f.Signature), BlockIn(f.What)); size != 0 && f.Block == 0 {
		f.Block, f.Signature = size, WithBlock(f.Signature, 0)
	}
}

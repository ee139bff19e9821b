package dapl

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTimeoutsRoundUpAndSaturate(t *testing.T) {
	for d, want := range map[time.Duration]uint32{
		0: 0, 1: 1, time.Microsecond: 1, 1001: 2, time.Hour: 3_600_000_000,
		2 * time.Hour: math.MaxUint32 - 1, math.MaxInt64: math.MaxUint32 - 1, Forever: math.MaxUint32,
	} {
		assert.Equal(t, want, uint32(microseconds(d)), "%v", d)
	}
}

func TestCountsSaturate(t *testing.T) {
	assert.EqualValues(t, math.MaxInt32, count(1<<32+1))
	assert.EqualValues(t, math.MinInt32, count(-1<<32))
	assert.EqualValues(t, -1, count(-1))
}

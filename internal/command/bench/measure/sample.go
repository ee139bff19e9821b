package measure

import (
	"math"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/sys/unix"
)

// Sample is what one side measured at one size. A side that was only a target has no iterations.
type Sample struct {
	// Iterations counts those of all endpoints.
	Iterations int64         `json:"iterations"`
	Elapsed    time.Duration `json:"elapsed"`
	// CPU is the user and system time of the whole process, with the provider's threads.
	CPU time.Duration `json:"cpu"`
	// Peak is in transfers a second.
	Peak  float64 `json:"peak,omitempty"`
	Times Times   `json:"times,omitzero"`
}

// Times describe the durations of single iterations, in microseconds.
type Times struct {
	Min    float64 `json:"min_us"`
	Max    float64 `json:"max_us"`
	Median float64 `json:"median_us"`
	Mean   float64 `json:"avg_us"`
	Stdev  float64 `json:"stdev_us"`
	P99    float64 `json:"p99_us"`
	P999   float64 `json:"p99_9_us"`
}

var epoch = time.Now()

// now reads only the monotonic clock, which takes half as long as time.Now.
func now() time.Duration { return time.Since(epoch) }

func processCPU() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &used) // Every Linux has this clock.
	return time.Duration(used.Nano())
}

// recorder takes any number of durations in constant memory, and drops none. Percentiles are exact
// up to 2 us and within 0.1% above; the other figures are exact.
type recorder struct {
	histogram   *hdrhistogram.Histogram
	least, most time.Duration
	// count, mean and squares are Welford's running sums.
	count         int64
	mean, squares float64
}

const (
	longestRecorded   = time.Hour
	significantDigits = 3
)

func newRecorder() *recorder {
	return &recorder{histogram: hdrhistogram.New(1, int64(longestRecorded), significantDigits)}
}

func (r *recorder) reset() {
	r.histogram.Reset()
	*r = recorder{histogram: r.histogram}
}

func (r *recorder) record(d time.Duration) {
	if r.count++; r.count == 1 {
		r.least = d
	}
	r.least, r.most = min(r.least, d), max(r.most, d)
	step := float64(d) - r.mean
	r.mean += step / float64(r.count)
	r.squares += step * (float64(d) - r.mean)
	_ = r.histogram.RecordValue(int64(min(d, longestRecorded))) // It fails only out of range.
}

// perMille is the least duration that so many thousandths of the durations do not exceed.
func (r *recorder) perMille(share int64) float64 {
	rank := (r.count*share + 999) / 1000
	value := time.Duration(r.histogram.ValueAtPercentile(100 * float64(rank) / float64(r.count)))
	return float64(min(max(value, r.least), r.most))
}

// times divides each duration by legs, which is 2 for half a round trip.
func (r *recorder) times(legs float64) Times {
	if r.count == 0 {
		return Times{}
	}
	unit := legs * float64(time.Microsecond)
	return Times{
		Min: float64(r.least) / unit, Max: float64(r.most) / unit, Mean: r.mean / unit,
		Stdev:  math.Sqrt(r.squares/float64(max(r.count-1, 1))) / unit,
		Median: r.perMille(500) / unit, P99: r.perMille(990) / unit, P999: r.perMille(999) / unit,
	}
}

package bench

import (
	"context"
	"fmt"
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/daplharness/dtestx/internal/command/bench/measure"
)

const (
	// turns is how often DAT and verbs each run for one sample. It is even, so that each goes first as often.
	turns      = 12
	confidence = 0.95
)

// turn has both sides' samples through DAT, and those on verbs just before or after.
type turn struct{ DAT, Verbs [2]measure.Sample }

// takeTurns returns the whole turns that it ran, also beside an error.
func takeTurns(ctx context.Context, peer *measure.Peer, dat, raw *measure.Side, size int) (taken []turn, err error) {
	for i := range turns {
		var t turn
		order, into := []*measure.Side{dat, raw}, []*[2]measure.Sample{&t.DAT, &t.Verbs}
		for _, next := range []int{i % 2, 1 - i%2} {
			if *into[next], err = order[next].Measure(ctx, size); err != nil {
				return taken, err
			}
		}
		// A turn that was cut short would compare unlike rounds.
		if err := peer.Proceed(ctx); err != nil {
			return taken, err
		}
		taken = append(taken, t)
	}
	return taken, nil
}

// Overhead is the time that DAT adds to each operation on verbs, in microseconds.
type Overhead struct {
	// Added is the median of the turns. With that Confidence, the true one lies from Low to High.
	Added      float64 `json:"added_us"`
	Low        float64 `json:"low_us"`
	High       float64 `json:"high_us"`
	Confidence float64 `json:"confidence"`
	// Turns has the difference in each. Only a sample lists them.
	Turns []float64 `json:"turns_us,omitempty"`
	Verbs Figures   `json:"verbs"`
}

// microseconds is the time of one operation: its latency, or its share of a stream.
func microseconds(test measure.Test, f *Figures) float64 {
	switch test.Kind() {
	case measure.Bandwidth:
		return 1 / max(f.Mpps, 1e-12)
	case measure.Rate:
		return 1e6 / max(f.PerSecond, 1e-6)
	}
	return f.Median
}

func figuresOfTurns(plan measure.Plan, size int, taken []turn) Figures {
	var dat, raw []Figures
	var added []float64
	for i, t := range taken {
		dat, raw = append(dat, figuresOf(plan, size, t.DAT)), append(raw, figuresOf(plan, size, t.Verbs))
		added = append(added, microseconds(plan.Test, &dat[i])-microseconds(plan.Test, &raw[i]))
	}
	f := medianOf(dat)
	f.Overhead = overheadOf(added, raw)
	f.Overhead.Turns = added
	return f
}

// overheadOf assumes nothing of how the differences are distributed.
func overheadOf(added []float64, raw []Figures) *Overhead {
	sample := benchmath.NewSample(slices.Clone(added), &benchmath.DefaultThresholds)
	s := benchmath.AssumeNothing.Summary(sample, confidence)
	if math.IsInf(s.Lo, 0) || math.IsInf(s.Hi, 0) { // An interrupted run may have too few.
		s.Lo, s.Hi, s.Confidence = slices.Min(added), slices.Max(added), 1-math.Pow(2, float64(1-len(added)))
	}
	return &Overhead{Added: s.Center, Low: s.Lo, High: s.Hi, Confidence: s.Confidence, Verbs: medianOf(raw)}
}

// pooled is the overhead over all turns of the samples, or nil if they have none.
func pooled(samples []Figures) *Overhead {
	if samples[0].Overhead == nil {
		return nil
	}
	var added []float64
	for _, sample := range samples {
		added = append(added, sample.Overhead.Turns...)
	}
	return overheadOf(added, onVerbs(samples))
}

func onVerbs(samples []Figures) (raw []Figures) {
	for _, sample := range samples {
		raw = append(raw, sample.Overhead.Verbs)
	}
	return raw
}

func overheadTable(test measure.Test, gbits bool) table {
	h := headlineOf(test).inGbits(gbits)
	return table{
		{"DAT[" + h.unit + "]", h.of},
		{"Verbs[" + h.unit + "]", func(f *Figures) float64 { return h.of(&f.Overhead.Verbs) }},
		{"Added[us]", func(f *Figures) float64 { return f.Overhead.Added }},
		{"Low[us]", func(f *Figures) float64 { return f.Overhead.Low }},
		{"High[us]", func(f *Figures) float64 { return f.Overhead.High }},
		{"Confidence[%]", func(f *Figures) float64 { return 100 * f.Overhead.Confidence }},
	}
}

// overheadPlots show DAT beside verbs, and then their difference.
func overheadPlots(h headline, results []Result) []plot {
	raw := slices.Clone(results)
	var added trace
	for i, r := range results {
		o := r.Overhead
		raw[i].Figures, raw[i].Samples = o.Verbs, onVerbs(r.Samples)
		added.spots = append(added.spots, spot{r.Bytes, o.Added, o.Low, o.High,
			fmt.Sprintf("%s: %s us, from %s to %s", r.subject(), number(o.Added), number(o.Low), number(o.High))})
	}
	return []plot{
		sweepPlot(h, []labelled{{"DAT", results}, {"verbs", raw}}),
		newPlot("added to each operation, with its confidence interval [us]", added),
	}
}

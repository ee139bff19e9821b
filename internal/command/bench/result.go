// Package bench runs a benchmark as a command, and prints, plots and compares its results. The timed
// loops are in package measure.
package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/command/bench/measure"
	"github.com/daplharness/dtestx/ucm"
)

const (
	kibibyte = 1 << 10
	mebibyte = 1 << 20
	// gbitsPerMiB turns MiB/s into Gb/s.
	gbitsPerMiB = 8.0 * mebibyte / 1e9
)

// Settings are those that took effect at one size. A depth that the test has no use for is zero.
type Settings struct {
	Connection    string `json:"connection"`
	Atomic        string `json:"atomic,omitempty"`
	Endpoints     int    `json:"endpoints"`
	TxDepth       int    `json:"tx_depth"`
	RxDepth       int    `json:"rx_depth,omitempty"`
	Moderation    int    `json:"cq_moderation,omitempty"`
	Bidirectional bool   `json:"bidirectional"`
	Events        bool   `json:"events"`
	Verify        bool   `json:"verify"`
	// Verbs is true if the figures are those of verbs, with no DAT.
	Verbs bool `json:"verbs,omitempty"`
	CM    bool `json:"rdma_cm,omitempty"`
	SRQ   bool `json:"srq,omitempty"`
	// Tuning lists the client's other options, under perftest's names.
	Tuning string `json:"tuning,omitempty"`
}

func settingsOf(plan measure.Plan, size int) Settings {
	s := Settings{
		Connection: string(plan.Type), Endpoints: plan.Endpoints, TxDepth: plan.TxDepth, RxDepth: plan.RxDepth,
		Bidirectional: plan.Bidirectional, Events: plan.Events, Verify: plan.Verify,
		Verbs: plan.Via == measure.ViaVerbs, CM: plan.CM, SRQ: plan.SRQ, Tuning: plan.Tuning.String(),
	}
	if plan.Reads > 0 {
		s.Tuning = strings.TrimPrefix(fmt.Sprintf("%s, outs %d", s.Tuning, plan.Reads), ", ")
	}
	switch {
	case plan.Swap:
		s.Atomic = "CMP_AND_SWAP"
	case plan.Test.Atomic():
		s.Atomic = "FETCH_AND_ADD"
	}
	if plan.Test.Kind() == measure.Rate {
		s.Events = plan.Test != measure.Register
	} else {
		s.Moderation = plan.ModerationAt(size)
	}
	return s
}

// Result is one size of one test. Each of its figures is the median of that figure in its samples.
type Result struct {
	Provider string       `json:"provider"`
	Test     measure.Test `json:"test"`
	Bytes    int          `json:"bytes"`
	// Hosts are the server's and the client's, in a run on more than two.
	Hosts string `json:"hosts,omitempty"`
	Figures
	Settings Settings  `json:"settings"`
	Samples  []Figures `json:"samples"`
}

// Figures are what one timed round gave. What a test does not measure is zero, and left out of the JSON.
type Figures struct {
	// Iterations are the client's, on each endpoint.
	Iterations int64   `json:"iterations"`
	Seconds    float64 `json:"seconds"`

	PeakMiB   float64 `json:"peak_mib_per_s,omitempty"`
	AvgMiB    float64 `json:"avg_mib_per_s,omitempty"`
	Mpps      float64 `json:"mpps,omitempty"`
	CPU       float64 `json:"cpu_ns_per_kib,omitempty"`
	ServerCPU float64 `json:"server_cpu_ns_per_kib,omitempty"`

	PerSecond float64 `json:"per_second,omitempty"`
	*measure.Times
	// Overhead is set if verbs took turns with DAT. The other figures are then DAT's.
	Overhead *Overhead `json:"overhead,omitempty"`
}

// numbers lists every figure but the iterations, in a fixed order.
func (f *Figures) numbers() []*float64 {
	all := []*float64{&f.Seconds, &f.PeakMiB, &f.AvgMiB, &f.Mpps, &f.CPU, &f.ServerCPU, &f.PerSecond}
	if t := f.Times; t != nil {
		all = append(all, &t.Min, &t.Max, &t.Median, &t.Mean, &t.Stdev, &t.P99, &t.P999)
	}
	return all
}

// figuresOf does perftest's arithmetic on both sides' samples. With -b, the two directions add up.
func figuresOf(plan measure.Plan, size int, samples [2]measure.Sample) Figures {
	client := samples[ucm.Client]
	f := Figures{Iterations: client.Iterations / int64(plan.Endpoints), Seconds: client.Elapsed.Seconds()}
	if plan.Test.Kind() != measure.Bandwidth {
		f.Times = &client.Times
		if plan.Test.Kind() == measure.Rate {
			f.PerSecond = perSecond(client)
		}
		return f
	}
	var kibibytes float64
	for _, sample := range samples {
		rate := perSecond(sample)
		f.Mpps += rate / 1e6
		f.AvgMiB += rate * float64(size) / mebibyte
		f.PeakMiB += max(rate, sample.Peak) * float64(size) / mebibyte
		kibibytes += float64(sample.Iterations) * float64(size) / kibibyte
	}
	if kibibytes > 0 {
		f.CPU, f.ServerCPU = float64(client.CPU)/kibibytes, float64(samples[ucm.Server].CPU)/kibibytes
	}
	return f
}

func perSecond(sample measure.Sample) float64 {
	return float64(sample.Iterations) / max(sample.Elapsed, 1).Seconds()
}

// summarise sets the figures from the samples, of which there must be one.
func (r *Result) summarise() {
	r.Figures = medianOf(r.Samples)
	r.Overhead = pooled(r.Samples)
}

// medianOf has the median of each figure.
func medianOf(samples []Figures) Figures {
	f := Figures{Iterations: int64(median(each(samples, func(f *Figures) float64 { return float64(f.Iterations) })))}
	if samples[0].Times != nil {
		f.Times = new(measure.Times)
	}
	for i, number := range f.numbers() {
		*number = median(each(samples, func(f *Figures) float64 { return *f.numbers()[i] }))
	}
	return f
}

// each picks one figure from every sample.
func each(samples []Figures, pick func(*Figures) float64) []float64 {
	values := make([]float64, len(samples))
	for i := range samples {
		values[i] = pick(&samples[i])
	}
	return values
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// series names the test with what makes it another measurement altogether.
func (r *Result) series() string {
	words := []string{string(r.Test)}
	if r.Test != measure.Register {
		words = append(words, r.Settings.Connection)
	}
	if r.Settings.Atomic == "CMP_AND_SWAP" {
		words = append(words, r.Settings.Atomic)
	}
	if r.Settings.Bidirectional {
		words = append(words, "both ways")
	}
	if r.Hosts != "" {
		words = append(words, "on", r.Hosts)
	}
	return strings.Join(words, " ")
}

func (r *Result) subject() string {
	if r.Bytes == 0 {
		return r.series()
	}
	return fmt.Sprintf("%s %d B", r.series(), r.Bytes)
}

// headline is the figure by which a test is gated, plotted and compared.
type headline struct {
	name, unit string
	of         func(*Figures) float64
	// cost is true if more is worse.
	cost bool
}

func headlineOf(test measure.Test) headline {
	switch test.Kind() {
	case measure.Bandwidth:
		return headline{name: "average bandwidth", unit: "MiB/s", of: func(f *Figures) float64 { return f.AvgMiB }}
	case measure.Rate:
		return headline{name: "rate", unit: "/s", of: func(f *Figures) float64 { return f.PerSecond }}
	}
	return headline{name: "median latency", unit: "us", cost: true, of: func(f *Figures) float64 {
		return cmp.Or(f.Times, &measure.Times{}).Median
	}}
}

// inGbits changes the unit of a bandwidth.
func (h headline) inGbits(wanted bool) headline {
	if of := h.of; wanted && h.unit == "MiB/s" {
		h.unit, h.of = "Gb/s", func(f *Figures) float64 { return of(f) * gbitsPerMiB }
	}
	return h
}

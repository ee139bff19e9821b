package bench

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/daplharness/dtestx/internal/command/bench/measure"
)

// column is one of perftest's, under its name.
type column struct {
	title string
	of    func(*Figures) float64
}

// table lays out the figures of one kind of test.
type table []column

func tableOf(test measure.Test, gbits bool) table {
	if test.Kind() == measure.Bandwidth {
		unit, scale := "MiB/sec", 1.0
		if gbits {
			unit, scale = "Gb/sec", gbitsPerMiB
		}
		return table{
			{"BW peak[" + unit + "]", func(f *Figures) float64 { return f.PeakMiB * scale }},
			{"BW average[" + unit + "]", func(f *Figures) float64 { return f.AvgMiB * scale }},
			{"MsgRate[Mpps]", func(f *Figures) float64 { return f.Mpps }},
			{"CPU[ns/KiB]", func(f *Figures) float64 { return f.CPU }},
			{"Server CPU[ns/KiB]", func(f *Figures) float64 { return f.ServerCPU }},
		}
	}
	times := table{
		{"t_min[usec]", func(f *Figures) float64 { return f.Min }},
		{"t_max[usec]", func(f *Figures) float64 { return f.Max }},
		{"t_typical[usec]", func(f *Figures) float64 { return f.Median }},
		{"t_avg[usec]", func(f *Figures) float64 { return f.Mean }},
		{"t_stdev[usec]", func(f *Figures) float64 { return f.Stdev }},
		{"99% percentile[usec]", func(f *Figures) float64 { return f.P99 }},
		{"99.9% percentile[usec]", func(f *Figures) float64 { return f.P999 }},
	}
	if test.Kind() == measure.Rate {
		return append(table{{"Rate[1/sec]", func(f *Figures) float64 { return f.PerSecond }}}, times...)
	}
	return times
}

func (t table) titles() []string {
	titles := []string{"#bytes", "#iterations"}
	for _, c := range t {
		titles = append(titles, c.title)
	}
	return titles
}

func (t table) cells(size int, f *Figures) []string {
	cells := []string{strconv.Itoa(size), strconv.FormatInt(f.Iterations, 10)}
	if size == 0 {
		cells[0] = "-"
	}
	for _, c := range t {
		cells = append(cells, number(c.of(f)))
	}
	return cells
}

// line puts each cell under its title.
func (t table) line(cells []string) string {
	const leastWidth = 10
	var line strings.Builder
	for i, title := range t.titles() {
		fmt.Fprintf(&line, " %-*s ", max(len(title), leastWidth), cells[i])
	}
	return strings.TrimRight(line.String(), " ")
}

func (t table) rule() string { return strings.Repeat("-", len(t.line(t.titles()))+1) }

// number has two decimals, or as many as three significant digits need: nothing measured reads 0.00.
func number(value float64) string {
	decimals := 2
	if size := math.Abs(value); size > 0 && size < 1 {
		decimals = min(2-int(math.Floor(math.Log10(size))), 9)
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// describe lists the effective settings of a plan, a line for each topic.
func describe(plan measure.Plan) [][2]string {
	first, last := settingsOf(plan, plan.Sizes[0]), settingsOf(plan, plan.Sizes[len(plan.Sizes)-1])
	length := fmt.Sprintf("%d iterations", plan.Iterations)
	if plan.Duration > 0 {
		length = plan.Duration.String()
	}
	if plan.Via == measure.ViaBoth && plan.Duration > 0 {
		length = fmt.Sprintf("%s in %d turns, through DAT and on verbs alike, each", length, turns)
	} else if plan.Via == measure.ViaBoth {
		length = fmt.Sprintf("%d turns through DAT and as many on verbs, each %s", turns, length)
	}
	length += fmt.Sprintf(" after %d to warm up", plan.Warmup)
	if plan.Count > 1 {
		length += fmt.Sprintf(", %d times", plan.Count)
	}
	if plan.Endless {
		length += ", again and again until interrupted"
	}
	queues := first.queues()
	if last.Moderation != first.Moderation {
		queues += fmt.Sprintf(" (%d above 8 KiB)", last.Moderation)
	}
	series := (&Result{Test: plan.Test, Settings: first}).series()
	return [][2]string{{"Test", series + ", " + first.manner()}, {"Length", length}, {"Queues", queues}}
}

func (s Settings) manner() string {
	manner := "polling"
	if s.Events {
		manner = "events"
	}
	if s.Verbs {
		manner += ", on verbs"
	}
	if s.CM {
		manner += ", connected by the RDMA CM"
	}
	if s.Tuning != "" {
		manner += ", " + s.Tuning
	}
	if s.Verify {
		manner += ", data verified (which takes time)"
	}
	return manner
}

func (s Settings) queues() string {
	text := fmt.Sprintf("endpoints %d, tx depth %d", cmp.Or(s.Endpoints, 1), s.TxDepth)
	if s.RxDepth > 0 {
		text += fmt.Sprintf(", rx depth %d", s.RxDepth)
	}
	if s.SRQ {
		text += ", one shared receive queue"
	}
	if s.Moderation > 0 {
		text += fmt.Sprintf(", CQ moderation %d", s.Moderation)
	}
	return text
}

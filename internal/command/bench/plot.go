package bench

import (
	"fmt"
	"math"
	"slices"
)

// The plot's frame, in SVG units. page.html has the same numbers.
const (
	plotLeft, plotRight = 70.0, 880.0
	plotTop, plotBottom = 16.0, 316.0
	// logSpan is the ratio of the highest figure to the lowest from which the y axis is logarithmic.
	logSpan = 50
)

// plot shows a figure against the size, with a range at each point.
type plot struct {
	Title          string
	XTicks, YTicks []tick
	Curves         []curve
}

type tick struct {
	At    float64
	Label string
}

type curve struct {
	// Name is "old" or "new" in a comparison, "DAT" or "verbs" beside each other, and otherwise empty.
	Name   string
	Points []dot
}

type dot struct {
	X, Y, Low, High float64
	Label           string
}

// labelled are the results of one test in one run.
type labelled struct {
	name    string
	results []Result
}

// trace is a curve in the figures' own units.
type trace struct {
	name  string
	spots []spot
}

type spot struct {
	size             int
	value, low, high float64
	label            string
}

// sweepPlot shows the headline figure of each run, with the range of its samples.
func sweepPlot(h headline, runs []labelled) plot {
	var traces []trace
	for _, run := range runs {
		t := trace{name: run.name}
		for _, r := range run.results {
			samples, value := each(r.Samples, h.of), h.of(&r.Figures)
			t.spots = append(t.spots, spot{r.Bytes, value, slices.Min(samples), slices.Max(samples),
				fmt.Sprintf("%s: %s %s", r.subject(), number(value), h.unit)})
		}
		traces = append(traces, t)
	}
	return newPlot(fmt.Sprintf("%s [%s]", h.name, h.unit), traces...)
}

func newPlot(title string, traces ...trace) plot {
	var sizes []int
	var values []float64
	for _, t := range traces {
		for _, s := range t.spots {
			sizes, values = append(sizes, s.size), append(values, s.low, s.high)
		}
	}
	slices.Sort(sizes)
	sizes = slices.Compact(sizes)
	p := plot{Title: title}
	x := func(size int) float64 {
		if len(sizes) == 1 {
			return (plotLeft + plotRight) / 2
		}
		const inset = 16
		return scale(log(float64(size)), log(float64(sizes[0])), log(float64(sizes[len(sizes)-1])), plotLeft+inset,
			plotRight-inset)
	}
	for _, size := range sizes {
		p.XTicks = append(p.XTicks, tick{x(size), sizeLabel(size)})
	}
	var y func(float64) float64
	y, p.YTicks = yAxis(slices.Min(values), slices.Max(values))
	for _, t := range traces {
		c := curve{Name: t.name}
		for _, s := range t.spots {
			c.Points = append(c.Points, dot{X: x(s.size), Y: y(s.value), Low: y(s.low), High: y(s.high), Label: s.label})
		}
		p.Curves = append(p.Curves, c)
	}
	return p
}

// log is never infinite, whatever a file holds.
func log(value float64) float64 { return math.Log10(min(max(value, 1e-9), 1e15)) }

func scale(value, least, most, from, to float64) float64 {
	return math.Round(10*(from+(value-least)/(most-least)*(to-from))) / 10
}

// yAxis runs through zero in round steps, or in powers of ten if the figures lie far apart.
func yAxis(least, most float64) (y func(float64) float64, ticks []tick) {
	if low, high := math.Floor(log(least)), math.Ceil(log(most)); least > 0 && log(most)-log(least) > log(logSpan) {
		y = func(value float64) float64 { return scale(log(value), low, high, plotBottom, plotTop) }
		for power := low; power <= high; power++ {
			ticks = append(ticks, tick{y(math.Pow(10, power)), fmt.Sprintf("%.6g", math.Pow(10, power))})
		}
		return y, ticks
	}
	const mostSteps = 6
	least, most = min(least, 0), math.Pow(10, log(most))
	step := math.Pow(10, math.Floor(log((most-least)/mostSteps)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if (most-least)/(step*factor) <= mostSteps {
			step *= factor
			break
		}
	}
	first, steps := math.Floor(least/step), math.Ceil(most/step)
	y = func(value float64) float64 { return scale(value, first*step, steps*step, plotBottom, plotTop) }
	for i := first; i <= steps; i++ {
		ticks = append(ticks, tick{y(i * step), fmt.Sprintf("%.6g", i*step)})
	}
	return y, ticks
}

func sizeLabel(size int) string {
	switch {
	case size == 0:
		return ""
	case size%mebibyte == 0:
		return fmt.Sprintf("%dM", size/mebibyte)
	case size%kibibyte == 0:
		return fmt.Sprintf("%dK", size/kibibyte)
	}
	return fmt.Sprint(size)
}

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

// plot shows a headline figure against the size, with the range of the samples at each point.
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
	// Name is "old" or "new" in a comparison, and otherwise empty.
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

func newPlot(h headline, runs []labelled) plot {
	var sizes []int
	var values []float64
	for _, run := range runs {
		for _, r := range run.results {
			sizes, values = append(sizes, r.Bytes), append(values, r.each(h.of)...)
		}
	}
	slices.Sort(sizes)
	sizes = slices.Compact(sizes)
	p := plot{Title: fmt.Sprintf("%s [%s]", h.name, h.unit)}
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
	for _, run := range runs {
		c := curve{Name: run.name}
		for _, r := range run.results {
			samples, value := r.each(h.of), h.of(&r.Figures)
			c.Points = append(c.Points, dot{
				X: x(r.Bytes), Y: y(value), Low: y(slices.Min(samples)), High: y(slices.Max(samples)),
				Label: fmt.Sprintf("%s: %s %s", r.subject(), number(value), h.unit),
			})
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

// yAxis runs from zero in round steps, or in powers of ten if the figures lie far apart.
func yAxis(least, most float64) (y func(float64) float64, ticks []tick) {
	if low, high := math.Floor(log(least)), math.Ceil(log(most)); log(most)-log(least) > log(logSpan) {
		y = func(value float64) float64 { return scale(log(value), low, high, plotBottom, plotTop) }
		for power := low; power <= high; power++ {
			ticks = append(ticks, tick{y(math.Pow(10, power)), fmt.Sprintf("%.6g", math.Pow(10, power))})
		}
		return y, ticks
	}
	const mostSteps = 6
	most = math.Pow(10, log(most))
	step := math.Pow(10, math.Floor(log(most/mostSteps)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if most/(step*factor) <= mostSteps {
			step *= factor
			break
		}
	}
	steps := math.Ceil(most / step)
	y = func(value float64) float64 { return scale(value, 0, steps*step, plotBottom, plotTop) }
	for i := 0.0; i <= steps; i++ {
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

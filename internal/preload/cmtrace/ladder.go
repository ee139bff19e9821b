package cmtrace

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
)

const (
	// laneGap is the number of columns from one rank's line to the next.
	laneGap = 16
	// maxLanes is how many ranks fit side by side. A larger job gets one arrow a line, with both ranks named.
	maxLanes = 6
)

// WriteLadder prints one line for each message, with an arrow from its sender's lane to its
// receiver's. The arrow of a message that did not arrive ends in an x.
func WriteLadder(w io.Writer, messages []result.Message) error {
	if len(messages) == 0 {
		_, err := fmt.Fprintln(w, "no connection messages: only ucm sends any over the fabric")
		return err
	}
	var lanes []int
	for _, m := range messages {
		lanes = append(lanes, m.From, m.To)
	}
	slices.Sort(lanes)
	lanes = slices.Compact(lanes)

	var text strings.Builder
	line := func(time, drawing, note string) {
		fmt.Fprintln(&text, strings.TrimRight(fmt.Sprintf("%10s  %s  %s", time, drawing, note), " "))
	}
	line("ms", heading(lanes), "")
	for _, m := range messages {
		note := m.Detail
		if m.Fault != "" {
			note += "  [" + m.Fault + "]"
		}
		line(fmt.Sprintf("%.3f", m.Seconds*1e3), rung(lanes, m), note)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func party(rank int) string {
	if rank < 0 {
		return "nobody"
	}
	return fmt.Sprintf("rank %d", rank)
}

func heading(lanes []int) string {
	if len(lanes) > maxLanes {
		return ""
	}
	var names string
	for _, rank := range lanes {
		names += fmt.Sprintf("%-*s", laneGap, party(rank))
	}
	return names
}

func rung(lanes []int, m result.Message) string {
	lost := strings.HasPrefix(m.Fault, "drop")
	if len(lanes) > maxLanes {
		return fmt.Sprintf("%-8s %s %-8s", party(m.From), arrow(m.Name, laneGap-1, true, lost), party(m.To))
	}
	// The last lane is followed by room for a message from that rank to itself.
	const loopWidth = len("|<- DREQ -'")
	row := bytes.Repeat([]byte{' '}, laneGap*(len(lanes)-1)+loopWidth)
	for lane := range lanes {
		row[lane*laneGap] = '|'
	}
	from, to := laneGap*slices.Index(lanes, m.From), laneGap*slices.Index(lanes, m.To)
	if from == to {
		copy(row[from+1:], arrow(m.Name, loopWidth-2, false, lost)+"'")
	} else {
		copy(row[min(from, to)+1:], arrow(m.Name, max(from, to)-min(from, to)-1, from < to, lost))
	}
	return string(row)
}

// arrow is width columns wide, with the name in its middle.
func arrow(name string, width int, right, lost bool) string {
	label := " " + name + " "
	shaft := max(width-len(label), 2)
	drawn := []byte(strings.Repeat("-", (shaft+1)/2) + label + strings.Repeat("-", shaft/2))
	tip, head := 0, byte('<')
	if right {
		tip, head = len(drawn)-1, '>'
	}
	if lost {
		head = 'x'
	}
	drawn[tip] = head
	return string(drawn)
}

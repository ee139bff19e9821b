package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
)

// The ladder's measures, in pixels.
const (
	ladderMargin = 130
	laneGap      = 230
	ladderTop    = 58
	rungGap      = 30
	loopWidth    = 70
	noteGap      = 36
	noteLetter   = 7
	// maxRungs keeps a retry storm from swamping the page. The JSON has more.
	maxRungs = 200
)

// ladder is a message sequence chart.
type ladder struct {
	Width, Height, NoteX int
	Lanes                []lane
	Rungs                []rung
	Omitted              int
}

type lane struct {
	Name string
	X    int
}

type rung struct {
	result.Message
	Time                   string
	Y, FromX, ToX, MiddleX int
	// Direction is 1 for an arrow that points right and -1 for one that points left.
	Direction int
	Lost      bool
}

func newLadder(messages []result.Message) ladder {
	l := ladder{Omitted: max(0, len(messages)-maxRungs)}
	messages = messages[l.Omitted:]
	var ranks []int
	for _, m := range messages {
		ranks = append(ranks, m.From, m.To)
	}
	slices.Sort(ranks)
	ranks = slices.Compact(ranks)
	laneX := func(rank int) int { return ladderMargin + laneGap*slices.Index(ranks, rank) }
	for _, rank := range ranks {
		l.Lanes = append(l.Lanes, lane{party(rank), laneX(rank)})
		l.NoteX = laneX(rank) + noteGap
	}
	longest := 0
	for i, m := range messages {
		r := rung{
			Message: m, Time: fmt.Sprintf("%.3f ms", m.Seconds*1e3), Lost: strings.HasPrefix(m.Fault, "drop"),
			Y: ladderTop + rungGap*i, FromX: laneX(m.From), ToX: laneX(m.To), Direction: 1,
		}
		switch {
		case m.From == m.To:
			r.FromX += loopWidth
			r.Direction = -1
			l.NoteX = max(l.NoteX, r.FromX+noteGap)
		case r.ToX < r.FromX:
			r.Direction = -1
		}
		r.MiddleX = (r.FromX + r.ToX) / 2
		if r.Lost {
			r.ToX -= (r.ToX - r.FromX) / 4
		}
		l.Rungs = append(l.Rungs, r)
		longest = max(longest, len(Line(m.Fault+" "+m.Detail)))
	}
	l.Width, l.Height = l.NoteX+noteGap+noteLetter*longest, ladderTop+rungGap*len(messages)
	return l
}

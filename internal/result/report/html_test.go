package report

import (
	"crypto/sha256"
	"encoding/base64"
	"html"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/daplharness/dtestx/internal/result"
	"github.com/daplharness/dtestx/internal/test/testenv"
)

func between(text, open, end string) string {
	_, text, _ = strings.Cut(text, open)
	text, _, _ = strings.Cut(text, end)
	return text
}

func TestHTML(t *testing.T) {
	page := render(t, WriteHTML, sample(t))
	testenv.Golden(t, "body.html", between(page, "<body>\n", "<script>"))
	assert.NotRegexp(t, `src=|href="[^#]|url\(|@import`, page, "the page needs no other file")
	hash := sha256.Sum256([]byte(between(page, "<script>", "</script>")))
	assert.Contains(t, html.UnescapeString(page), "script-src 'sha256-"+base64.StdEncoding.EncodeToString(hash[:])+"'")
}

func TestHTMLKeepsTextAsText(t *testing.T) {
	page := render(t, WriteHTML, hostile(t))
	assertNoControls(t, page)
	assert.Equal(t, 1, strings.Count(page, "<script"))
	assert.NotContains(t, page, "' onload")
	assert.Contains(t, page, "This report is partial")
}

func TestLadderKeepsTheLastMessagesAndDrawsAnyRanks(t *testing.T) {
	messages := append(make([]result.Message, maxRungs), result.Message{From: 7, To: result.NoRank, Fault: "drop"})
	l := newLadder(messages)
	assert.Equal(t, 1, l.Omitted)
	assert.Equal(t, []string{"nobody", "rank 0", "rank 7"}, []string{l.Lanes[0].Name, l.Lanes[1].Name, l.Lanes[2].Name})
	assert.NotEqual(t, l.Rungs[0].FromX, l.Rungs[0].ToX, "a message to oneself has a length")
	last := l.Rungs[maxRungs-1]
	assert.Equal(t, -1, last.Direction)
	assert.Greater(t, last.ToX, l.Lanes[0].X, "a lost message stops short")
}

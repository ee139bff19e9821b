package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"sync"

	"github.com/daplharness/dtestx/internal/result"
)

//go:embed page
var pageFiles embed.FS

// Page is one self-contained HTML page: the frame, which shows the run's environment, around a
// command's own body. The body may use the classes in page/frame.css.
type Page struct {
	// Outcome is a word or two, shown in the colour of the verdict As.
	Outcome string
	As      result.Verdict
	// Summary is one line under the title.
	Summary string
	Body    template.HTML
	// Style and Script are added to the frame's. No other script can run, and nothing is fetched.
	Style  template.CSS
	Script template.JS
}

// TemplateFuncs are for the template of a page's body: "text" and "line" are Text and Line.
var TemplateFuncs = template.FuncMap{"text": Text, "line": Line, "plural": Plural}

// templates are parsed on first use, since every worker is this binary too.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(TemplateFuncs).Funcs(template.FuncMap{
		"settings": settings, "rankName": rankName, "failureHeading": failureHeading, "ladder": newLadder,
	}).ParseFS(pageFiles, "page/*.html"))
})

type card struct {
	Title string
	Facts []Fact
}

// WritePage writes a page about a run.
func WritePage[R any](w io.Writer, run *result.Run[R], page Page) error {
	var cards []card
	for _, provider := range run.Environment.Providers {
		cards = append(cards, card{provider.Name, providerFacts(provider, run.Environment)})
	}
	if run.Partial && page.As == result.Pass {
		page.Outcome, page.As = "incomplete", result.Known
	}
	page.Style = template.CSS(pageFile("frame.css")) + page.Style
	hash := sha256.Sum256([]byte(page.Script))
	return templates().ExecuteTemplate(w, "frame.html", struct {
		Page
		Title, Stopped, Policy string
		Run                    []Fact
		Providers              []card
	}{
		Page: page, Title: "dtestx " + run.Command, Stopped: stopped(run), Run: runFacts(run), Providers: cards,
		Policy: fmt.Sprintf("default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'",
			base64.StdEncoding.EncodeToString(hash[:])),
	})
}

func pageFile(name string) string {
	content, err := pageFiles.ReadFile("page/" + name)
	if err != nil {
		panic(err) // The files are embedded.
	}
	return string(content)
}

package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
)

type junitCounts struct {
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped    int             `xml:"skipped,attr"`
	Timestamp  string          `xml:"timestamp,attr,omitempty"`
	Hostname   string          `xml:"hostname,attr,omitempty"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Time    string     `xml:"time,attr"`
	Skipped *junitNote `xml:"skipped"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Output  *junitNote `xml:"system-out"`
}

type junitNote struct {
	Message string `xml:"message,attr,omitempty"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",cdata"`
}

// WriteJUnit writes the run as JUnit XML, with one suite for each provider. A known finding is a
// skip, or a failure if the run is strict; a crash or a hang is an error.
func WriteJUnit(w io.Writer, run *result.Run[result.Case]) error {
	root := junitSuites{Name: Line("dtestx " + run.Command)}
	root.Time = junitSeconds(run.Seconds)
	cases := settled(run)
	for _, provider := range result.ProviderNames(run) {
		root.add(newJUnitSuite(run, provider, casesOf(provider, cases)))
	}
	// JUnit has no word for a run that was cut short, and a reader would show it as green.
	if run.Partial {
		suite := newJUnitSuite(run, "dtestx", nil)
		suite.add(junitCase{Class: "dtestx", Name: "run completes", Time: junitSeconds(0),
			Error: &junitNote{Message: Line(stopped(run)), Type: "partial"}})
		root.add(suite)
	}
	text, err := xml.MarshalIndent(root, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

func newJUnitSuite(run *result.Run[result.Case], name string, cases []result.Case) junitSuite {
	suite := junitSuite{Name: Line(name), Hostname: Line(run.Environment.Host)}
	if !run.Started.IsZero() {
		suite.Timestamp = run.Started.UTC().Format("2006-01-02T15:04:05")
	}
	suite.describe("", runFacts(run))
	for _, provider := range run.Environment.Providers {
		if provider.Name == name {
			suite.describe("provider.", providerFacts(provider, run.Environment))
		}
	}
	suite.describe("", summaryFacts(cases))
	seconds := 0.0
	for _, c := range cases {
		suite.add(newJUnitCase(c, run.Strict))
		seconds += c.Seconds
	}
	suite.Time = junitSeconds(seconds)
	return suite
}

func newJUnitCase(c result.Case, strict bool) junitCase {
	test := junitCase{Class: Line(c.Provider + "." + c.Area()), Name: Line(c.Case), Time: junitSeconds(c.Seconds)}
	reason := Line(c.Reason)
	switch {
	case c.Verdict == result.Crash || c.Verdict == result.Hang:
		test.Error = &junitNote{Message: reason, Type: string(c.Verdict), Text: Detail(c, true)}
	case c.Verdict.Fails(strict):
		test.Failure = &junitNote{Message: reason, Type: Line(string(c.Verdict)), Text: Detail(c, true)}
	case c.Verdict == result.Skip:
		test.Skipped = &junitNote{Message: reason}
	case c.Verdict == result.Known:
		test.Skipped = &junitNote{Message: "known finding: " + reason + Line(unchecked(c))}
	case c.Verdict == result.Fixed:
		test.Output = &junitNote{Text: "fixed: " + reason}
	case len(c.Excused) > 0:
		test.Output = &junitNote{Text: "excused in passing:\n" + excuses(c)}
	}
	return test
}

func (s *junitSuite) describe(prefix string, facts []Fact) {
	for _, fact := range facts {
		s.Properties = append(s.Properties, junitProperty{prefix + strings.ReplaceAll(fact.Name, " ", "_"), Line(fact.Value)})
	}
}

func (s *junitSuite) add(test junitCase) {
	s.Cases = append(s.Cases, test)
	s.Tests++
	switch {
	case test.Error != nil:
		s.Errors++
	case test.Failure != nil:
		s.Failures++
	case test.Skipped != nil:
		s.Skipped++
	}
}

func (r *junitSuites) add(suite junitSuite) {
	r.Suites = append(r.Suites, suite)
	r.Tests += suite.Tests
	r.Failures += suite.Failures
	r.Errors += suite.Errors
}

func junitSeconds(seconds float64) string { return fmt.Sprintf("%.3f", seconds) }

package known

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/result"
)

const markdownHead = `# Known findings

<!-- Generated from internal/result/known/builtin by "make docs". -->

Bugs in the providers of dapl 2.1.10, as Debian 12 ships them. Each command reproduces its bug on
the software fabric, with no RDMA hardware, and exits 1.
` + "`dtestx check --finding ID --build DIR`" + ` tries a fix.
[reports.md](reports.md#known-findings) says how findings bear on verdicts.

`

const markdownRetired = `
## Retired ids

These match nothing. A file that extends, replaces or withdraws one still works.

| Id | Why it is no longer a finding |
|---|---|
`

// WriteMarkdown writes the page that lists the findings.
func (s *Set) WriteMarkdown(w io.Writer) error {
	out := bytes.NewBufferString(markdownHead)
	findings := slices.DeleteFunc(s.Findings(), func(f *Finding) bool { return f.Retired })
	classes := result.ClassTally{}
	for _, f := range findings {
		classes[f.Class]++
	}
	fmt.Fprintf(out, "There are %d: %s.\n\n", len(findings), classes)
	fmt.Fprint(out, "| Finding | Class | Providers | What is wrong |\n|---|---|---|---|\n")
	for _, f := range findings {
		fmt.Fprintf(out, "| [%s](#%[1]s) | %s | %s | %s |\n",
			f.ID, f.Class, strings.Join(f.Providers(), ", "), cell(prose(f.Title)))
	}
	for _, f := range findings {
		f.writeMarkdown(out)
	}
	if len(findings) < len(s.findings) {
		fmt.Fprint(out, markdownRetired)
	}
	for _, f := range s.Findings() {
		if f.Retired {
			fmt.Fprintf(out, "| %s | %s |\n", f.ID, cell(prose(oneLine(f.Reason))))
		}
	}
	_, err := w.Write(out.Bytes())
	return err
}

func (f *Finding) writeMarkdown(w io.Writer) {
	names := f.Providers()
	for i, key := range names {
		if library := libraries[key]; library != "" {
			names[i] = library
		}
	}
	about := strings.Join(names, ", ")
	if f.Class != "" {
		about += "; " + string(f.Class)
	}
	fmt.Fprintf(w, "\n## %s\n\n**%s** (%s)\n\n%s\n\n", f.ID, prose(f.Title), about, prose(f.Reason))
	fmt.Fprintf(w, "```sh\n%s\n```\n\n| Case | Providers | Signature |\n|---|---|---|\n", f.Command())
	for _, m := range f.Matches {
		where, what := code(m.Case), code(m.Signature)
		if m.Everywhere() {
			where = "any, in passing"
		}
		if m.Build != 0 {
			where += ", in a build with " + m.Build.String()
		}
		if m.Hardware {
			where += ", but not on the software fabric"
		}
		if m.Ceiling > 0 {
			what += fmt.Sprintf(", at most %v", m.Ceiling)
		}
		if m.Race != nil {
			what += ", intermittent"
		}
		if m.Race != nil && !m.Race.Assumed {
			what += fmt.Sprintf(" at a rate of %v", m.Race.Rate)
		}
		fmt.Fprintf(w, "| %s | %s | %s |\n", cell(where), strings.Join(m.Providers, ", "), cell(what))
	}
}

// raceRounds is how often the reproduction of an intermittent finding repeats its case.
const raceRounds = 50

// Command is one line of shell that reproduces a finding that is not retired.
func (f *Finding) Command() string {
	if f.Reproduce != "" {
		return f.Reproduce
	}
	listed := slices.DeleteFunc(slices.Clone(f.Matches), Match.Everywhere)
	if len(listed) == 0 {
		return fmt.Sprintf(`printf 'version = 2\n[[finding]]\nid = "%s"\nwithdrawn = true\n' >show.toml && `+
			"dtestx check -P soft-%s --known show.toml --fail-fast", f.ID, f.Matches[0].Providers[0])
	}
	match := listed[max(0, slices.IndexFunc(listed, func(m Match) bool { return m.Race == nil }))]
	literals := match.Case.literals()
	for i := range literals {
		literals[i] = strings.ReplaceAll(regexp.QuoteMeta(literals[i]), "'", `'\''`)
	}
	cases := strings.Join(literals, ".*")
	command := fmt.Sprintf("dtestx check -P soft-%s --known off --run '^%s$'", match.Providers[0], cases)
	if match.Build != 0 {
		command += " --build DIR # built with " + match.Build.String()
	} else if match.Race != nil {
		command += fmt.Sprintf(" --repeat %d", raceRounds)
	}
	return command
}

// Providers returns the kinds, or the names of other libraries, that have the finding.
func (f *Finding) Providers() []string {
	var keys []string
	for _, match := range f.Matches {
		keys = append(keys, match.Providers...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// prose keeps the C in a sentence from being read as emphasis or a tag. Code spans stay as they are.
func prose(text string) string {
	spans := strings.Split(text, "`")
	for i := 0; i < len(spans); i += 2 {
		spans[i] = strings.NewReplacer("*", `\*`, "<", `\<`).Replace(spans[i])
	}
	return strings.Join(spans, "`")
}

func code(p Pattern) string {
	if strings.Contains(string(p), "`") {
		return "`` " + string(p) + " ``"
	}
	return "`" + string(p) + "`"
}

func cell(text string) string { return strings.ReplaceAll(text, "|", `\|`) }

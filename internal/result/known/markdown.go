package known

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const markdownHead = `# Known findings

<!-- Generated from internal/result/known/builtin by "make docs". -->

Bugs in the providers of dapl 2.1.10, as Debian 12 ships them. Each command reproduces its bug on
the software fabric, with no RDMA hardware, and exits 1. Add ` + "`--provider-lib PATH`" + ` to try a fix.
[reports.md](reports.md#known-findings) says how findings bear on verdicts.

`

// WriteMarkdown writes the page that lists the findings.
func (s *Set) WriteMarkdown(w io.Writer) error {
	out := bytes.NewBufferString(markdownHead)
	findings := s.Findings()
	fmt.Fprint(out, "| Finding | Providers | What is wrong |\n|---|---|---|\n")
	for _, f := range findings {
		fmt.Fprintf(out, "| [%s](#%[1]s) | %s | %s |\n", f.ID, strings.Join(f.providers(), ", "), cell(prose(f.Title)))
	}
	for _, f := range findings {
		f.writeMarkdown(out)
	}
	_, err := w.Write(out.Bytes())
	return err
}

func (f *Finding) writeMarkdown(w io.Writer) {
	names := f.providers()
	for i, key := range names {
		if library := libraries[key]; library != "" {
			names[i] = library
		}
	}
	fmt.Fprintf(w, "\n## %s\n\n**%s** (%s)\n\n%s\n\n```sh\n%s\n```\n\n| Case | Providers | Signature |\n|---|---|---|\n",
		f.ID, prose(f.Title), strings.Join(names, ", "), prose(f.Reason), f.Command())
	for _, m := range f.Matches {
		notes := ""
		if m.Ceiling > 0 {
			notes += fmt.Sprintf(", at most %v", m.Ceiling)
		}
		if m.Intermittent {
			notes += ", intermittent"
		}
		providers := strings.Join(m.Providers, ", ")
		fmt.Fprintf(w, "| %s | %s | %s%s |\n", cell(code(m.Case)), providers, cell(code(m.Signature)), notes)
	}
}

// raceRounds is how often the reproduction of an intermittent finding repeats its case.
const raceRounds = 50

// Command is one line of shell that reproduces the finding.
func (f *Finding) Command() string {
	if f.Reproduce != "" {
		return f.Reproduce
	}
	match := f.Matches[max(0, slices.IndexFunc(f.Matches, func(m Match) bool { return !m.Intermittent }))]
	literals := match.Case.literals()
	for i := range literals {
		literals[i] = strings.ReplaceAll(regexp.QuoteMeta(literals[i]), "'", `'\''`)
	}
	cases := strings.Join(literals, ".*")
	command := fmt.Sprintf("dtestx check -P soft-%s --known off --run '^%s$'", match.Providers[0], cases)
	if match.Intermittent {
		command += fmt.Sprintf(" --repeat %d", raceRounds)
	}
	return command
}

func (f *Finding) providers() []string {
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

package datconf

import (
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/base/lazy"
)

const byteOrderMark = "\ufeff"

// repair undoes one thing that editors and web pages do to a line.
type repair struct {
	cause string
	apply func(string) string
}

var repairs = []repair{
	{"a byte order mark", func(line string) string { return strings.TrimLeft(line, byteOrderMark) }},
	{"a carriage return (Windows line ends)", func(line string) string {
		if trimmed := strings.TrimRight(line, "\r \t"); strings.Contains(line[len(trimmed):], "\r") {
			return trimmed
		}
		return line
	}},
	{"curly quotes", strings.NewReplacer("“", `"`, "”", `"`, "„", `"`).Replace},
	{"no-break or zero-width spaces",
		strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u3000", " ", "\u200b", "").Replace},
}

// meant reads a line as its author meant it, and names the repairs that this took. It applies
// no more of them than it needs, so that curly quotes inside a sound field stay.
func meant(line string) (reading, []string) {
	var causes []string
	r := readLine(line)
	for _, repair := range repairs {
		if r.cause == "" && !misread(line, r.entry) {
			break
		}
		if repaired := repair.apply(line); repaired != line {
			line, r, causes = repaired, readLine(repaired), append(causes, repair.cause)
		}
	}
	return r, causes
}

// misread reports whether libdat2 accepts a line with stray marks left in a bare field that matters.
func misread(line string, entry *Entry) bool {
	if entry == nil {
		return false
	}
	if strings.Contains(entry.Params, "\u00a0") && !strings.Contains(entry.Params, " ") {
		return true // The provider looks for a plain space between the device and the port.
	}
	return slices.ContainsFunc([]string{entry.Name, entry.Library, entry.Params}, func(field string) bool {
		return strings.ContainsAny(field, byteOrderMark+"“”„\u00a0\u202f\u3000\u200b") &&
			!strings.Contains(line, quoted(field))
	})
}

var (
	apiLike     = lazy.Regexp(`^[uk]?\d+\.\d+$`)
	versionLike = lazy.Regexp(`(?i)^dapl|^([a-z]+\.)?\d+\.\d+$`)
)

// guess proposes a line for one that cannot be used. It is shown to the user and never run.
func guess(t tokens) *Entry {
	fields := slices.Clone(t.fields)
	if rest := strings.TrimSpace(strings.Trim(t.open, `"`)); rest != "" {
		fields = append(fields, rest)
	}
	library := slices.IndexFunc(fields, func(field string) bool { return strings.Contains(field, ".so") })
	if library < fieldSafety || apiLike().MatchString(fields[fieldName]) {
		return nil
	}
	rest := fields[library+1:]
	if len(rest) > 0 && versionLike().MatchString(rest[0]) {
		rest = rest[1:]
	}
	words := strings.Fields(strings.NewReplacer(`"`, " ", "'", " ").Replace(strings.Join(rest, " ")))
	if len(words) == 0 {
		return nil
	}
	return new(New(fields[fieldName], fields[library], strings.Join(words[:min(len(words), 2)], " ")))
}

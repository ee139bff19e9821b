package known

import (
	"fmt"
	"strings"
)

// Limits on a file, beside its size. The TOML parser has none: it recurses as deep as a file nests, and its
// memory grows with the square of that.
const (
	maxNesting  = 8
	maxWords    = 200_000
	maxFindings = 10_000
	maxList     = 1000
	// maxMatches and maxMatchText bound what the lists of all findings multiply out to.
	maxMatches   = 50_000
	maxMatchText = 2 * MaxFileSize
)

// token returns the string, comment, bare word or other character that text begins with.
func token(text string) string {
	var end int
	switch first := text[:1]; first {
	case "#":
		end = strings.IndexByte(text, '\n')
	case `"`, "'":
		quote := first
		if strings.HasPrefix(text, first+first+first) {
			quote = text[:3]
		}
		for end = len(quote); end < len(text) && !strings.HasPrefix(text[end:], quote); end++ {
			if text[end] == '\n' && quote == first {
				return text[:end] // It is never closed, and the parser stops here.
			} else if text[end] == '\\' && first == `"` {
				end++
			}
		}
		// A long string may end in quotes of its own.
		for end += len(quote); quote != first && end < len(text) && text[end] == first[0]; end++ {
			continue
		}
	default:
		if end = strings.IndexAny(text, "#\"'[]{}.,= \t\r\n"); end == 0 {
			end = 1
		}
	}
	if end < 0 || end > len(text) {
		return text
	}
	return text[:end]
}

// outline says where things are in a file, which the parser forgets.
type outline struct {
	file string
	// tables has the lines of the [[headers]] of each name, and keys the first line that has a key.
	tables map[string][]int
	keys   map[string]int
}

// outlineOf refuses a file that is past a limit.
func outlineOf(file, text string) (outline, error) {
	o := outline{file: file, tables: map[string][]int{}, keys: map[string]int{}}
	var line, depth, dots, words int
	var last [3]string // the tokens before this one, the latest first
	for text != "" {
		next := token(text)
		text, line = text[len(next):], line+strings.Count(next, "\n")
		switch next[0] {
		case ' ', '\t', '\n', '\r', '#':
			continue
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; last[1] == "[" && last[2] == "[" && depth == 1 {
				o.tables[last[0]] = append(o.tables[last[0]], line+1)
			}
		case '.':
			dots++
		default:
			if last[0] != "." {
				dots = 0
			}
		}
		if key := strings.Trim(last[0], `"'`); (next == "=" || next == "]" && last[1] == ".") && o.keys[key] == 0 {
			o.keys[key] = line + 1
		}
		switch words++; {
		case max(depth, dots) > maxNesting:
			return o, fmt.Errorf("%s:%d: it nests too deep: the limit is %d levels", file, line+1, maxNesting)
		case words > maxWords:
			return o, fmt.Errorf("%s:%d: it has too many keys and values: the limit is %d words and marks",
				file, line+1, maxWords)
		}
		depth, last = max(depth, 0), [3]string{next, last[0], last[1]}
	}
	return o, nil
}

// ofTable is the place of the nth of count tables. One that is written inline has no line of its own.
func (o outline) ofTable(name string, n, count int) string {
	if lines := o.tables[name]; len(lines) == count {
		return fmt.Sprintf("%s:%d", o.file, lines[n])
	}
	return o.file
}

func (o outline) ofKey(name string) string {
	if line := o.keys[name]; line > 0 {
		return fmt.Sprintf("%s:%d", o.file, line)
	}
	return o.file
}

// expansion is what the findings of a file multiply out to.
type expansion struct{ matches, text int }

// add counts an entry before it is expanded, and refuses it if the file is then past a limit.
func (x *expansion) add(e *entry) error {
	for _, own := range e.allMatches() {
		t := own.over(e.terms)
		cases := max(len(t.Case), 1)
		if cases*len(t.Signature) > maxExpansion {
			return e.errorf("one match pairs more than %d cases and signatures", maxExpansion)
		}
		x.matches += cases * max(len(t.Signature), 1)
		x.text += t.Case.size()*len(t.Signature) + t.Signature.size()*cases + t.Providers.size()
		if x.matches > maxMatches || x.text > maxMatchText {
			return e.errorf("the file's cases and signatures make too many pairs: the limit is %d, or %d MiB of text",
				maxMatches, maxMatchText>>20)
		}
	}
	return nil
}

func (l list) size() (bytes int) {
	for _, item := range l {
		bytes += 1 + len(item)
	}
	return bytes
}

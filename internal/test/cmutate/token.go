// Package cmutate finds the statements and conditions of C source, and the one-line changes that each
// allows. It knows no types and expands no macros: the compiler rejects what makes no sense.
package cmutate

import (
	"bytes"
	"regexp"
	"strings"
)

type token struct {
	text         string
	offset, line int
}

func (t token) end() int { return t.offset + len(t.text) }

func (t token) isName() bool {
	c := t.text[0] | 0x20
	return c >= 'a' && c <= 'z' || t.text[0] == '_'
}

var tokenSyntax = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|` +
	`->|<<=?|>>=?|\+\+|--|&&|\|\||[-+*/%&|^<>=!]=|\S`)

// scan splits text that has no directives, and drops the comments.
func scan(text []byte) []token {
	var tokens []token
	line, counted := 1, 0
	for _, span := range tokenSyntax.FindAllIndex(text, -1) {
		line += bytes.Count(text[counted:span[0]], []byte("\n"))
		counted = span[0]
		if word := string(text[span[0]:span[1]]); !strings.HasPrefix(word, "/*") && !strings.HasPrefix(word, "//") {
			tokens = append(tokens, token{word, span[0], line})
		}
	}
	return tokens
}

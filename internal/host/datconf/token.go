package datconf

import "strings"

// tokens is a line as libdat2's dat_sr_read_token divides it.
type tokens struct {
	fields []string
	// open is the rest of the line from a quote that is never closed.
	open string
}

func tokenize(line string) tokens {
	var t tokens
	for {
		line = strings.TrimLeft(line, " \t")
		if line == "" || line[0] == '#' {
			return t
		}
		token := line[:tokenLength(line)]
		line = line[len(token):]
		switch {
		case token[0] != '"':
			t.fields = append(t.fields, token)
		case len(token) < 2 || token[len(token)-1] != '"':
			t.open = token
			return t
		default:
			t.fields = append(t.fields, unescape(token[1:len(token)-1]))
		}
	}
}

// tokenLength measures the token that starts text. An unescaped quote ends even a bare word, and
// is part of it.
func tokenLength(text string) int {
	isQuoted, escaped := text[0] == '"', false
	for i := 1; i < len(text); i++ {
		switch c := text[i]; {
		case !isQuoted && (c == ' ' || c == '\t'):
			return i
		case c == '"' && !escaped:
			return i + 1
		default:
			escaped = c == '\\' && !escaped
		}
	}
	return len(text)
}

func unescape(text string) string {
	var out strings.Builder
	escaped := false
	for i := range len(text) {
		if escaped = text[i] == '\\' && !escaped; !escaped {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

package cmutate

import (
	"regexp"
	"slices"
)

type form int

const (
	statement   form = iota
	declaration      // with an initial value
	condition
	selector // of a switch
	table    // the initial value of a variable outside any function
)

// Site is a piece of code that runs as a whole: a simple statement or a condition.
type Site struct {
	// Function is the name of the function around it, or "" for a table.
	Function string

	form   form
	tokens []token
	// beside are tokens that matter only if the site is reached: the other clauses of a for, or a switch's labels.
	beside []token
}

// Start is the site's first word, which for a call is the name of the function.
func (s Site) Start() string { return s.tokens[0].text }

// Line is the site's first line.
func (s Site) Line() int { return s.tokens[0].line }

// Span returns the offsets at which the site starts and ends.
func (s Site) Span() (from, to int) { return s.tokens[0].offset, s.tokens[len(s.tokens)-1].end() }

// Probe returns what to put around the site so that the expression runs first. A table takes no probe.
func (s Site) Probe(expression string) (before, after string) {
	switch s.form {
	case statement:
		return "{ " + expression + "; ", " }"
	case declaration:
		return expression + "; ", ""
	case condition, selector:
		return expression + ", ", ""
	}
	return "", ""
}

// Sites parses text that has no directives. It leaves out the statements that start with a word that
// logs matches, and the conditions that guard nothing else.
func Sites(text []byte, logs *regexp.Regexp) []Site {
	p := &parser{rest: scan(text), logs: logs}
	for len(p.rest) > 0 {
		switch head := p.until("{", ";"); {
		case p.at("{") && len(head) > 0 && head[len(head)-1].text == ")":
			p.function = head[slices.IndexFunc(head, func(t token) bool { return t.text == "(" })-1].text
			p.statement()
		case p.at("{") && len(head) > 0 && head[len(head)-1].text == "=":
			p.function = ""
			p.add(table, p.group())
		case p.at("{"):
			p.group()
		default:
			p.take()
		}
	}
	return p.sites
}

type parser struct {
	rest     []token
	logs     *regexp.Regexp
	function string
	sites    []Site
	labels   []token // of the innermost switch
}

func (p *parser) at(words ...string) bool {
	return len(p.rest) > 0 && slices.Contains(words, p.rest[0].text)
}

func (p *parser) take() { p.rest = p.rest[min(1, len(p.rest)):] }

// until takes the tokens before the first of the words that is in no brackets.
func (p *parser) until(words ...string) []token {
	start := p.rest
	for len(p.rest) > 0 && !p.at(words...) {
		if p.at("(", "[", "{") {
			p.group()
		} else {
			p.take()
		}
	}
	return start[:len(start)-len(p.rest)]
}

// group takes a pair of brackets, and returns what is between them.
func (p *parser) group() []token {
	p.take()
	defer p.take()
	return p.until(")", "]", "}")
}

func (p *parser) add(f form, tokens []token, beside ...token) {
	if len(tokens) > 0 {
		p.sites = append(p.sites, Site{Function: p.function, form: f, tokens: tokens, beside: beside})
	}
}

// statement parses one statement of any kind.
func (p *parser) statement() {
	switch {
	case p.at("{"):
		for p.take(); len(p.rest) > 0 && !p.at("}"); {
			p.statement()
		}
		p.take()
	case p.at("if"):
		p.branch()
	case p.at("while", "for"):
		p.take()
		p.loopHead()
		p.statement()
	case p.at("do"):
		p.take()
		p.statement()
		p.statement() // What is left reads as a while with an empty body.
	case p.at("switch"):
		p.take()
		value, outer := p.group(), p.labels
		p.labels = nil
		p.statement()
		p.add(selector, value, p.labels...)
		p.labels = outer
	case p.at("case") || len(p.rest) > 1 && p.rest[1].text == ":":
		p.labels = append(p.labels, p.until(":")[1:]...)
		if p.take(); !p.at("}") {
			p.statement()
		}
	default:
		p.simple()
	}
}

func (p *parser) branch() {
	p.take()
	test, before := p.group(), len(p.sites)
	if p.statement(); p.at("else") {
		p.take()
		p.statement()
	}
	if slices.ContainsFunc(p.sites[before:], func(s Site) bool { return s.form != declaration }) {
		p.add(condition, test)
	}
}

func (p *parser) loopHead() {
	head := &parser{rest: p.group()}
	first := head.until(";")
	if len(head.rest) == 0 {
		p.add(condition, first)
		return
	}
	head.take()
	test := head.until(";")
	p.add(condition, test, slices.Concat(first, head.rest)...)
}

func (p *parser) simple() {
	start := p.rest
	body := p.until(";")
	p.take()
	switch {
	case len(body) == 0 || p.logs.MatchString(body[0].text):
	case !declares(body):
		p.add(statement, start[:len(start)-len(p.rest)])
	case slices.ContainsFunc(body, func(t token) bool { return t.text == "=" }):
		p.add(declaration, body)
	}
}

// declares reports whether a simple statement starts with a type: two names, with only stars between them.
func declares(body []token) bool {
	second := slices.IndexFunc(body[1:], func(t token) bool { return t.text != "*" }) + 1
	return body[0].isName() && second > 0 && body[second].isName() &&
		!slices.Contains([]string{"return", "goto", "__asm__"}, body[0].text) || body[0].text == "void"
}

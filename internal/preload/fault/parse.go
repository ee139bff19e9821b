package fault

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/daplharness/dtestx/internal/base/lazy"
)

// Limits on what a spec may say.
const (
	maxDuration = 24 * time.Hour
	minPercent  = 0.0001
)

var (
	actions      = []Action{Drop, Duplicate, Delay, Reorder, ErrorCompletion, PortDown, Partition, NoErrno}
	messages     = []Message{REQ, REP, RTU, REJ, DREQ, DREP, CM, Data, Any}
	functionName = lazy.Regexp(`^[a-z_][a-z0-9_]*$`)
)

// SyntaxError says where a spec is wrong.
type SyntaxError struct {
	Spec string
	// Position counts characters from 1.
	Position int
	Problem  string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("fault %q, position %d: %s", e.Spec, e.Position, e.Problem)
}

// field is a piece of the spec with its byte offset.
type field struct {
	text   string
	offset int
}

func (f field) split(separator string) []field {
	var parts []field
	offset := f.offset
	for part := range strings.SplitSeq(f.text, separator) {
		trimmed := strings.TrimSpace(part)
		parts = append(parts, field{trimmed, offset + strings.Index(part, trimmed)})
		offset += len(part) + len(separator)
	}
	return parts
}

func (f field) word() string { return strings.ToLower(f.text) }

// end is the place just after f, where a missing field belongs.
func (f field) end() field { return field{offset: f.offset + len(f.text)} }

type parser struct{ spec string }

func (p parser) errorf(at field, format string, args ...any) error {
	position := utf8.RuneCountInString(p.spec[:at.offset]) + 1
	return &SyntaxError{Spec: p.spec, Position: position, Problem: fmt.Sprintf(format, args...)}
}

// Parse reads a spec. An empty one gives an empty plan. An error is a *SyntaxError.
func Parse(spec string) (Plan, error) {
	var plan Plan
	if strings.TrimSpace(spec) == "" {
		return plan, nil
	}
	p := parser{spec}
	for _, item := range (field{text: spec}).split(",") {
		fields := item.split(":")
		if fields[0].word() == "fail" {
			call, err := p.call(fields)
			if err != nil {
				return Plan{}, err
			}
			plan.Calls = append(plan.Calls, call)
			continue
		}
		wire, err := p.wire(fields)
		if err != nil {
			return Plan{}, err
		}
		plan.Wire = append(plan.Wire, wire)
	}
	return plan, nil
}

func (p parser) call(fields []field) (Call, error) {
	if len(fields) < 3 {
		return Call{}, p.errorf(fields[len(fields)-1].end(), "a call fault is fail:FUNCTION:N")
	}
	for i, extra := range fields[3:] {
		if i > 0 || extra.word() != string(NoErrno) {
			return Call{}, p.errorf(extra, "only %s may follow fail:FUNCTION:N", NoErrno)
		}
	}
	if !functionName().MatchString(fields[1].text) {
		return Call{}, p.errorf(fields[1], "%q is not a function name such as ibv_create_qp, or %s", fields[1].text, Alloc)
	}
	nth, ok := number(fields[2].text, 1)
	if !ok {
		return Call{}, p.errorf(fields[2], "%q is not a call number; the first call is 1", fields[2].text)
	}
	return Call{Function: fields[1].text, Nth: nth, KeepErrno: len(fields) > 3}, nil
}

func (p parser) wire(fields []field) (Wire, error) {
	wire := Wire{Action: Action(fields[0].word())}
	if wire.Action == "dup" {
		wire.Action = Duplicate
	}
	if !slices.Contains(actions, wire.Action) {
		return wire, p.errorf(fields[0], "unknown action %q; use %s, fail", fields[0].text, list(actions))
	}
	rest := fields[1:]
	if wire.Action != NoErrno {
		if len(rest) == 0 {
			return wire, p.errorf(fields[0].end(), "%s needs a message: %s", wire.Action, list(messages))
		}
		wire.Message = Message(rest[0].word())
		if !slices.Contains(messages, wire.Message) {
			return wire, p.errorf(rest[0], "unknown message %q; use %s", rest[0].text, list(messages))
		}
		rest = rest[1:]
	}
	if len(rest) > 0 && !strings.Contains(rest[0].text, "=") {
		var ok bool
		if wire.When, ok = parseWhen(rest[0].word()); !ok {
			return wire, p.errorf(rest[0], "%q picks no match; use N (from 1), N-M, N-, all, or a share such as 10%%",
				rest[0].text)
		}
		rest = rest[1:]
	}
	return wire, p.options(&wire, rest)
}

func parseWhen(text string) (When, bool) {
	if text == "all" {
		return When{}, true
	}
	if share, found := strings.CutSuffix(text, "%"); found {
		percent, err := strconv.ParseFloat(share, 64)
		return When{Percent: percent}, err == nil && percent >= minPercent && percent <= 100
	}
	from, to, isRange := strings.Cut(text, "-")
	first, ok := number(from, 1)
	if !ok || !isRange {
		return Nth(first), ok
	}
	if to == "" {
		return When{First: first}, true
	}
	last, ok := number(to, first)
	return When{First: first, Last: last}, ok
}

// optionsOf lists the options that mean something to an action.
func optionsOf(action Action) []string {
	switch action {
	case NoErrno:
		return []string{"from"}
	case ErrorCompletion:
		return []string{"from", "to", "status"}
	case Delay, Reorder, PortDown, Partition:
		return []string{"from", "to", "for"}
	}
	return []string{"from", "to"}
}

func (p parser) options(wire *Wire, fields []field) error {
	allowed := optionsOf(wire.Action)
	seen := map[string]bool{}
	for _, option := range fields {
		parts := option.split("=")
		name := parts[0].word()
		if len(parts) != 2 || !slices.Contains(allowed, name) {
			return p.errorf(option, "%q is not an option of %s, which takes %s=", option.text, wire.Action,
				strings.Join(allowed, "=, "))
		}
		if seen[name] {
			return p.errorf(option, "%s= is given twice", name)
		}
		seen[name] = true
		if err := p.option(wire, name, parts[1]); err != nil {
			return err
		}
	}
	return nil
}

func (p parser) option(wire *Wire, name string, value field) error {
	switch name {
	case "for":
		duration, err := time.ParseDuration(value.text)
		if err != nil || duration <= 0 || duration > maxDuration {
			return p.errorf(value, "%q is not a duration such as 50ms, above 0 and at most 24h", value.text)
		}
		wire.For = duration
	case "status":
		wire.Status = Status(strings.TrimSuffix(strings.TrimPrefix(value.word(), "ibv_wc_"), "_err"))
		if wire.Status == "" || wire.Status.Code() == 0 {
			return p.errorf(value, "unknown status %q; use %s", value.text, list(Statuses()))
		}
	default:
		rank, ok := number(value.text, 0)
		if !ok {
			return p.errorf(value, "%q is not a rank; the first rank is 0", value.text)
		}
		if name == "from" {
			wire.From = OnlyRank(rank)
		} else {
			wire.To = OnlyRank(rank)
		}
	}
	return nil
}

// number reads a decimal that is at least least, and fits the C libraries' 32-bit integers.
func number(text string, least int) (int, bool) {
	value, err := strconv.ParseUint(text, 10, 31)
	return int(value), err == nil && int(value) >= least
}

func list[T ~string](words []T) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}

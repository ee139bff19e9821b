package explore

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/daplharness/dtestx/internal/base/textfile"
	"github.com/daplharness/dtestx/internal/suite/scenario"
)

// longestList is the most items that any list of a replay may have.
const longestList = scenario.MaxSessions

// places walks the valid JSON of a replay beside its Go type. It refuses what encoding/json would take in silence,
// or report with no line, and notes where each value is.
type places struct {
	text    []byte
	decoder *json.Decoder
	// lines are by path, such as "scenario.sessions.2".
	lines map[string]int
}

func placesIn(text []byte) (map[string]int, error) {
	p := places{text, json.NewDecoder(bytes.NewReader(text)), map[string]int{}}
	p.decoder.UseNumber()
	return p.lines, p.value("", reflect.TypeFor[Replay]())
}

func (p places) line() int { return textfile.Line(p.text, int(p.decoder.InputOffset())) }

func (p places) errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", p.line(), fmt.Errorf(format, args...))
}

func (p places) value(path string, of reflect.Type) error {
	token, err := p.decoder.Token()
	p.lines[path] = p.line()
	switch opens, nests := token.(json.Delim); {
	case err != nil || !nests:
		return err
	case opens == '{' && of.Kind() == reflect.Struct:
		err = p.object(path, of)
	case opens == '[' && of.Kind() == reflect.Slice:
		err = p.list(path, of.Elem())
	default:
		err = p.errorf("%s cannot be a JSON %s", path, map[json.Delim]string{'{': "object", '[': "array"}[opens])
	}
	if err == nil {
		_, err = p.decoder.Token()
	}
	return err
}

func (p places) list(path string, of reflect.Type) (err error) {
	for n := 1; err == nil && p.decoder.More(); n++ {
		if err = p.value(fmt.Sprint(path, ".", n), of); n > longestList {
			return p.errorf("%s has more than %d items", path, longestList)
		}
	}
	return err
}

func (p places) object(path string, of reflect.Type) (err error) {
	var keys []string
	for field := range of.Fields() {
		keys = append(keys, strings.Split(field.Tag.Get("json"), ",")[0])
	}
	for err == nil && p.decoder.More() {
		token, _ := p.decoder.Token()
		key, _ := token.(string)
		at := slices.IndexFunc(keys, func(known string) bool { return strings.EqualFold(known, key) })
		if at < 0 { // A misspelt key would play another scenario in silence.
			return p.errorf("unknown field %.60q; there are %s", key, strings.Join(keys, ", "))
		}
		below := strings.TrimPrefix(path+"."+keys[at], ".")
		if first, twice := p.lines[below]; twice {
			return p.errorf("%s is given twice, first in line %d", keys[at], first)
		}
		err = p.value(below, of.Field(at).Type)
	}
	return err
}

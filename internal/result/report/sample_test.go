package report

import (
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/daplharness/dtestx/internal/result"
)

type caseRun = result.Run[result.Case]

func sample(t *testing.T) *caseRun {
	file, err := result.Open("../testdata/schema1.json")
	require.NoError(t, err)
	run, err := result.DecodeCases(file)
	require.NoError(t, err)
	return run
}

const markup = "]]></pre></title><script>alert(1)</script>\"' onload=x \x1b[2J\r\x00\u009b\u202e\uffff\xff"

// hostile is the sample with markup and control characters at the end of every text in it.
func hostile(t *testing.T) *caseRun {
	run := sample(t)
	run.Partial, run.Strict = true, true
	taint(reflect.ValueOf(run).Elem())
	return run
}

func taint(v reflect.Value) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(v.String() + markup)
	case v.Type() == reflect.TypeFor[map[string]string]():
		v.Set(reflect.ValueOf(map[string]string{markup: markup}))
	case v.Type() == reflect.TypeFor[result.Figures]():
		v.Set(reflect.ValueOf(result.Figures{markup: 1}))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			taint(v.Field(i))
		}
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			taint(v.Index(i))
		}
	}
}

func assertNoControls(t *testing.T, text string) {
	t.Helper()
	assert.Contains(t, text, `\x1b[2J\r\x00\u009b\u202e\uffff\xff`)
	for _, control := range []string{"\x1b", "\r", "\x00", "\u009b", "\u202e", "\uffff", "\xff", "\ufffd"} {
		assert.False(t, strings.Contains(text, control), "%q got through", control)
	}
}

func render(t *testing.T, view func(io.Writer, *caseRun) error, run *caseRun) string {
	var text strings.Builder
	require.NoError(t, view(&text, run))
	return text.String()
}

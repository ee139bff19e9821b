// Package debuginfo turns an address in a library into a function, a file and a line.
package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"slices"
	"sync"
)

// Place is a point in the source. What the library does not tell is empty.
type Place struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// From is the call that led here, if the function was inlined or only wraps another.
	From *Place `json:"from,omitempty"`
}

// String is like "lock at os.h:12, from close at ia.c:340".
func (p Place) String() string {
	text := p.Function
	if p.File != "" {
		text = fmt.Sprintf("%s at %s:%d", cmp.Or(text, "?"), p.File, p.Line)
	}
	if p.From != nil {
		text += ", from " + p.From.String()
	}
	return text
}

// Library is what is known of one build of a shared object or a program.
type Library struct {
	path, buildID string
	symbols       func() []elf.Symbol
	debug         func() *dwarf.Data
	places        sync.Map
}

var libraries sync.Map

// Of returns the library at path. If that file is not the build with this id, in hexadecimal, only a
// separate debug file of that build is used. An empty id stands for any build.
func Of(path, buildID string) *Library {
	l := &Library{path: path, buildID: buildID}
	l.symbols, l.debug = sync.OnceValue(l.readSymbols), sync.OnceValue(l.readDebug)
	cached, _ := libraries.LoadOrStore([2]string{path, buildID}, l)
	return cached.(*Library)
}

// Function names the function that holds an address of the file. It never guesses from the nearest
// symbol, which in a stripped library is nearly always the wrong one.
func (l *Library) Function(address uint64) string {
	symbols := l.symbols()
	after, _ := slices.BinarySearchFunc(symbols, address+1, func(s elf.Symbol, v uint64) int {
		return cmp.Compare(s.Value, v)
	})
	if after == 0 || address >= symbols[after-1].Value+symbols[after-1].Size {
		return ""
	}
	return symbols[after-1].Name
}

// Address returns where a function begins in the file, or 0. It finds hidden ones too.
func (l *Library) Address(function string) uint64 {
	symbols := l.symbols()
	if at := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == function }); at >= 0 {
		return symbols[at].Value
	}
	return 0
}

// At costs more than Function, and has the file and the line.
func (l *Library) At(address uint64) Place {
	if cached, found := l.places.Load(address); found {
		return cached.(Place)
	}
	place := Place{Function: l.Function(address)}
	if debug := l.debug(); debug != nil {
		place = placeIn(debug, address, place.Function)
	}
	l.places.Store(address, place)
	return place
}

func (l *Library) readSymbols() (symbols []elf.Symbol) {
	for file := range l.files() {
		if all, err := file.Symbols(); err == nil {
			symbols = all
			break
		}
		if symbols == nil {
			symbols, _ = file.DynamicSymbols()
		}
	}
	symbols = slices.DeleteFunc(symbols, func(s elf.Symbol) bool {
		return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0
	})
	slices.SortStableFunc(symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	return symbols
}

func (l *Library) readDebug() *dwarf.Data {
	for file := range l.files() {
		if debug, err := file.DWARF(); err == nil {
			return debug
		}
	}
	return nil
}

package ledger

import (
	"cmp"
	"debug/elf"
	"encoding/hex"
	"os"
	"slices"
	"strings"
	"sync"
)

// debugDir is where distributions install separate symbol files.
const debugDir = "/usr/lib/debug/.build-id/"

// symbolTable holds a library's functions, ordered by address.
type symbolTable []elf.Symbol

var symbolCache = struct {
	sync.Mutex
	tables map[[2]string]symbolTable
}{tables: map[[2]string]symbolTable{}}

// symbolsOf returns nothing if the file at path is not the build that the process had loaded.
func symbolsOf(path, buildID string) symbolTable {
	symbolCache.Lock()
	defer symbolCache.Unlock()
	key := [2]string{path, buildID}
	table, cached := symbolCache.tables[key]
	if cached {
		return table
	}
	if len(buildID) > 2 {
		table = readSymbols(debugDir+buildID[:2]+"/"+buildID[2:]+".debug", buildID)
	}
	if table == nil {
		table = readSymbols(path, buildID)
	}
	symbolCache.tables[key] = table
	return table
}

func readSymbols(path, buildID string) symbolTable {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	if note := file.Section(".note.gnu.build-id"); note != nil {
		if data, err := note.Data(); err != nil || !strings.Contains(hex.EncodeToString(data), buildID) {
			return nil
		}
	}
	symbols, err := file.Symbols()
	if err != nil {
		symbols, _ = file.DynamicSymbols()
	}
	symbols = slices.DeleteFunc(symbols, func(s elf.Symbol) bool {
		return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0
	})
	slices.SortStableFunc(symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	return symbols
}

// at names the function that holds offset. It never guesses from the nearest symbol, which in a
// stripped library is nearly always the wrong one.
func (t symbolTable) at(offset uint64) string {
	after, _ := slices.BinarySearchFunc(t, offset+1, func(s elf.Symbol, v uint64) int { return cmp.Compare(s.Value, v) })
	if after == 0 || offset >= t[after-1].Value+t[after-1].Size {
		return ""
	}
	return t[after-1].Name
}

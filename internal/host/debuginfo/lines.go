package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"path/filepath"
	"slices"
)

// placeIn finds an address in the debug information. function is the symbol that holds it.
func placeIn(debug *dwarf.Data, address uint64, function string) Place {
	place, entries := Place{Function: function}, debug.Reader()
	unit, err := entries.SeekPC(address)
	if err != nil {
		return place
	}
	lines, err := debug.LineReader(unit)
	if err != nil || lines == nil {
		return place
	}
	row, found := rowOf(lines, address)
	if !found {
		return place
	}
	at := func(place Place, file *dwarf.LineFile, line int) Place {
		if file == nil {
			return place
		}
		if place.File, place.Line = filepath.Clean(file.Name), line; !filepath.IsAbs(place.File) {
			if dir, _ := unit.Val(dwarf.AttrCompDir).(string); filepath.IsAbs(dir) {
				place.File = filepath.Join(dir, place.File)
			}
		}
		return place
	}
	for _, scope := range scopesOf(debug, entries, address) {
		if scope.Tag == dwarf.TagInlinedSubroutine {
			file, _ := scope.Val(dwarf.AttrCallFile).(int64)
			line, _ := scope.Val(dwarf.AttrCallLine).(int64)
			if files := lines.Files(); file >= 0 && file < int64(len(files)) {
				place = at(place, files[file], int(line))
			}
			place = Place{From: new(place)}
		}
		place.Function = cmp.Or(nameOf(debug, scope), place.Function)
	}
	return at(place, row.File, row.Line)
}

// rowOf reads the whole table: LineReader.SeekPC needs its sequences in order, and compilers do not keep them so.
func rowOf(lines *dwarf.LineReader, address uint64) (dwarf.LineEntry, bool) {
	row := dwarf.LineEntry{EndSequence: true}
	for next := row; lines.Next(&next) == nil; row = next {
		if !row.EndSequence && row.Address <= address && address < next.Address {
			return row, true
		}
	}
	return row, false
}

// scopesOf returns the function that holds an address, and then those inlined there, outermost first.
// entries must be at the first child of the unit.
func scopesOf(debug *dwarf.Data, entries *dwarf.Reader, address uint64) (scopes []*dwarf.Entry) {
	for {
		entry, err := entries.Next()
		if err != nil || entry == nil || entry.Tag == 0 || entry.Tag == dwarf.TagCompileUnit {
			return scopes
		}
		ranges, _ := debug.Ranges(entry)
		if !slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] }) {
			entries.SkipChildren()
			continue
		}
		if entry.Tag == dwarf.TagSubprogram || entry.Tag == dwarf.TagInlinedSubroutine {
			scopes = append(scopes, entry)
		}
		if !entry.Children {
			return scopes
		}
	}
}

// nameOf is empty if the name is in a file that several libraries share, as dwz arranges.
func nameOf(debug *dwarf.Data, entry *dwarf.Entry) string {
	const maxHops = 4
	for hops := 0; entry != nil && hops < maxHops; hops++ {
		origin, indirect := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if name, _ := entry.Val(dwarf.AttrName).(string); name != "" || !indirect {
			return name
		}
		entries := debug.Reader()
		entries.Seek(origin)
		entry, _ = entries.Next()
	}
	return ""
}

package daplsource

import (
	"crypto/sha256"
	"debug/dwarf"
	"debug/elf"
	"io"
	"path/filepath"
	"slices"
)

// inspect returns the units in which each source file has code, and a digest of all that the loader maps.
func inspect(library string) (usedBy map[string][]string, digest string, err error) {
	file, err := elf.Open(library)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	for _, section := range file.Sections {
		if section.Flags&elf.SHF_ALLOC != 0 && section.Type != elf.SHT_NOBITS && section.Type != elf.SHT_NOTE {
			if _, err := io.Copy(hash, section.Open()); err != nil {
				return nil, "", err
			}
		}
	}
	debug, err := file.DWARF()
	if err != nil {
		return nil, "", err
	}
	usedBy, err = readLineTables(debug)
	return usedBy, string(hash.Sum(nil)), err
}

func readLineTables(debug *dwarf.Data) (map[string][]string, error) {
	usedBy := map[string][]string{}
	for entries := debug.Reader(); ; entries.SkipChildren() {
		entry, err := entries.Next()
		if entry == nil {
			return usedBy, err
		}
		unit, _ := entry.Val(dwarf.AttrName).(string)
		lines, err := debug.LineReader(entry)
		if err != nil {
			return nil, err
		}
		for line := new(dwarf.LineEntry); lines != nil && lines.Next(line) == nil; {
			if file := filepath.Clean(line.File.Name); filepath.IsLocal(file) && !slices.Contains(usedBy[file], unit) {
				usedBy[file] = append(usedBy[file], unit)
			}
		}
	}
}

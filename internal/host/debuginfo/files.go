package debuginfo

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"hash/crc32"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// FoldersVariable names further folders of debug files, laid out as systemFolder is.
const FoldersVariable = "DTESTX_DEBUG_DIRS"

const systemFolder = "/usr/lib/debug"

// files yields the library, and then its separate debug files, where gdb would look for them.
func (l *Library) files() iter.Seq[*elf.File] {
	return func(yield func(*elf.File) bool) {
		var link debugLink
		offer := func(path string) bool {
			file := openBuild(path, l.buildID)
			if file == nil {
				return true
			}
			defer func() { _ = file.Close() }()
			if path == l.path {
				link = linkOf(file)
			}
			return yield(file)
		}
		if !offer(l.path) {
			return
		}
		roots := append(filepath.SplitList(os.Getenv(FoldersVariable)), systemFolder)
		for _, root := range roots {
			if len(l.buildID) > 2 && !offer(filepath.Join(root, ".build-id", l.buildID[:2], l.buildID[2:]+".debug")) {
				return
			}
		}
		for _, path := range link.paths(l.path, roots) {
			if (l.buildID != "" || link.sums(path)) && !offer(path) {
				return
			}
		}
	}
}

// openBuild returns nil unless path is an ELF file of that build.
func openBuild(path, buildID string) *elf.File {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	if !strings.HasSuffix(hex.EncodeToString(sectionOf(file, ".note.gnu.build-id")), buildID) {
		_ = file.Close()
		return nil
	}
	return file
}

func sectionOf(file *elf.File, name string) (data []byte) {
	if section := file.Section(name); section != nil {
		data, _ = section.Data()
	}
	return data
}

// debugLink is what `objcopy --add-gnu-debuglink` records of a debug file.
type debugLink struct {
	name string
	sum  uint32
}

func linkOf(file *elf.File) debugLink {
	name, rest, _ := bytes.Cut(sectionOf(file, ".gnu_debuglink"), []byte{0})
	if len(rest) < crc32.Size {
		return debugLink{}
	}
	return debugLink{string(name), file.ByteOrder.Uint32(rest[len(rest)-crc32.Size:])}
}

func (d debugLink) paths(library string, roots []string) []string {
	library, err := filepath.EvalSymlinks(library)
	if err != nil || d.name == "" {
		return nil
	}
	dir := filepath.Dir(library)
	paths := []string{filepath.Join(dir, d.name), filepath.Join(dir, ".debug", d.name)}
	for _, root := range roots {
		paths = append(paths, filepath.Join(root, dir, d.name), filepath.Join(root, d.name))
	}
	return paths
}

func (d debugLink) sums(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	content, err := os.ReadFile(path)
	return err == nil && crc32.ChecksumIEEE(content) == d.sum
}

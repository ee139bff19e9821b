package result

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"os"
)

const (
	noteHeaderSize = 12
	noteBuildID    = 3 // NT_GNU_BUILD_ID
	maxNotesSize   = 1 << 16
)

// BuildID returns an ELF file's GNU build id in hexadecimal. For a file that was linked without
// one it returns "sha256:" and the hash of the file, which tells builds apart as well.
func BuildID(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	object, err := elf.NewFile(file)
	if err != nil {
		return "", fmt.Errorf("%s is not an ELF file: %w", path, err)
	}
	for _, segment := range object.Progs {
		if segment.Type != elf.PT_NOTE {
			continue
		}
		notes, err := io.ReadAll(io.LimitReader(segment.Open(), maxNotesSize))
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		if id := findBuildID(notes, object.ByteOrder, segment.Align); id != nil {
			return hex.EncodeToString(id), nil
		}
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}

func findBuildID(notes []byte, order binary.ByteOrder, align uint64) []byte {
	if align != 8 {
		align = 4
	}
	padded := func(n uint64) uint64 { return (n + align - 1) &^ (align - 1) }
	for len(notes) >= noteHeaderSize {
		nameEnd := noteHeaderSize + uint64(order.Uint32(notes))
		start := padded(nameEnd)
		end := start + uint64(order.Uint32(notes[4:]))
		if end > uint64(len(notes)) {
			return nil
		}
		if order.Uint32(notes[8:]) == noteBuildID && string(notes[noteHeaderSize:nameEnd]) == "GNU\x00" {
			return notes[start:end]
		}
		notes = notes[min(padded(end), uint64(len(notes))):]
	}
	return nil
}

package textfile

import (
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var raw []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		raw = order.AppendUint16(raw, unit)
	}
	return string(raw)
}

func TestDecodeGivesOneText(t *testing.T) {
	const want = "ab\né𝄞\n"
	for name, raw := range map[string]string{
		"clean":           want,
		"CRLF":            "ab\r\né𝄞\r\n",
		"CR":              "ab\ré𝄞\r",
		"converted twice": "ab\r\r\né𝄞\r\r\n",
		"two marks":       "\ufeff\ufeff" + want,
		"UTF-16LE":        inUTF16(binary.LittleEndian, "\ufeffab\r\né𝄞\r\n"),
		"UTF-16BE":        inUTF16(binary.BigEndian, "\ufeff"+want),
	} {
		text, err := Decode([]byte(raw))
		require.NoError(t, err, name)
		assert.Equal(t, want, string(text), name)
	}
}

func TestDecodeRefusesWhatIsNotText(t *testing.T) {
	_, err := Decode([]byte("one\ntwo\x00"))
	assert.ErrorContains(t, err, "line 2 holds a NUL")
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		_, err = Decode([]byte(inUTF16(order, "no mark\n")))
		assert.ErrorContains(t, err, "save it as UTF-8")
	}
}

func TestReadHoldsItsLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte("12345"), 0o600))
	text, err := Read(path, 5)
	require.NoError(t, err)
	assert.Equal(t, "12345", string(text))
	_, err = Read(path, 4)
	assert.ErrorIs(t, err, ErrTooLarge)
	_, err = Read("/dev/zero", 1<<20)
	assert.EqualError(t, err, "/dev/zero: file too large: the limit is 1 MiB")
	_, err = Read(path+"-absent", 5)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = Read(filepath.Dir(path), 1<<20)
	assert.ErrorContains(t, err, "is a directory")
}

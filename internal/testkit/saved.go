package testkit

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
)

// Saved is a pointer to a type that is saved.
type Saved[T any] interface {
	*T
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Load unmarshals into a new T.
func Load[T any, P Saved[T]](data []byte) (P, error) {
	v := P(new(T))
	return v, v.UnmarshalBinary(data)
}

// Golden returns a file that a released version wrote. If RFF_ADD_GOLDEN is set it
// first writes a missing one; it never replaces one.
func Golden(name string, content func() []byte) []byte {
	path := filepath.Join("testdata", "golden", name)
	if _, err := os.Stat(path); err != nil && os.Getenv("RFF_ADD_GOLDEN") != "" {
		Must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content(), 0o644)))
	}
	return Must(os.ReadFile(path))
}

// Reseal returns data with the length and checksum of its frame made right.
func Reseal(data []byte) []byte {
	data = slices.Clone(data)
	if end := len(data) - 4; end >= 16 {
		binary.LittleEndian.PutUint64(data[8:], uint64(end-16))
		binary.LittleEndian.PutUint32(data[end:], crc32.Checksum(data[:end], crc32.MakeTable(crc32.Castagnoli)))
	}
	return data
}

// Restamp returns a file with the current version in its frame, and in each one nested in it.
func Restamp(data []byte) []byte {
	stamped := slices.Clone(data)
	for start := len(data) - 20; start >= 0; start-- { // inner frames first
		size := binary.LittleEndian.Uint64(data[start+8:])
		if !bytes.HasPrefix(data[start:], data[:4]) || size > uint64(len(data)-20-start) {
			continue
		}
		end := start + 20 + int(size)
		if bytes.Equal(Reseal(data[start:end]), data[start:end]) {
			binary.LittleEndian.PutUint16(stamped[start+4:], envelope.Version)
			copy(stamped[start:], Reseal(stamped[start:end]))
		}
	}
	return stamped
}

// fields returns a file's payload, less a tabular model's JSON, which has many spellings.
func fields(data []byte) []byte {
	payload := data[16 : len(data)-4]
	if envelope.KindOf(data) == envelope.TabularModel {
		return payload[8+binary.LittleEndian.Uint64(payload):]
	}
	return payload
}

// SaveAgain loads data and returns it saved again. That must be in the current version, have the same
// fields, with more at the end only if data is older, and load and save to the same bytes.
func SaveAgain[T any, P Saved[T]](t *testing.T, data []byte) []byte {
	t.Helper()
	saved := Must(Must(Load[T, P](data)).MarshalBinary())
	if saved[4] != envelope.Version {
		t.Errorf("what was loaded is saved in version %d", saved[4])
	}
	added, kept := bytes.CutPrefix(fields(saved), fields(Restamp(data)))
	if !kept || len(added) > 0 && data[4] == envelope.Version {
		t.Error("saving what was loaded gives other fields")
	}
	if !bytes.Equal(Must(Must(Load[T, P](saved)).MarshalBinary()), saved) {
		t.Error("loading and saving a second time gives other bytes")
	}
	return saved
}

// CheckFormat requires that data passes SaveAgain, and that no damaged copy loads, of it or of what it
// is saved as. If data is of an old version that could leave out its last field, optional is that field's bytes.
func CheckFormat[T any, P Saved[T]](t *testing.T, data []byte, optional ...int) {
	t.Helper()
	Is(t, Must(Load[T, P](data)).UnmarshalBinary(data), errs.ErrParameter, "zero")
	Is(t, P(nil).UnmarshalBinary(data), errs.ErrParameter)
	Is(t, Err(P(new(T)).MarshalBinary()), errs.ErrParameter)
	checkDamage[T, P](t, data, optional)
	if saved := SaveAgain[T, P](t, data); !bytes.Equal(saved, data) {
		checkDamage[T, P](t, saved, nil)
	}
}

func checkDamage[T any, P Saved[T]](t *testing.T, data []byte, optional []int) {
	t.Helper()
	target := P(new(T))
	Is(t, target.UnmarshalBinary(append(slices.Clone(data), 0)), errs.ErrFormat)
	for i := range data {
		Is(t, target.UnmarshalBinary(data[:i]), errs.ErrFormat)
		if short := Reseal(data[:i]); slices.Contains(optional, len(data)-i) {
			SaveAgain[T, P](t, short)
		} else {
			Is(t, target.UnmarshalBinary(short), errs.ErrFormat)
		}
		for _, bits := range []byte{1, 0x80, 0xff} {
			flipped := slices.Clone(data)
			flipped[i] ^= bits
			Is(t, target.UnmarshalBinary(flipped), errs.ErrFormat)
		}
	}
	newer := slices.Clone(data)
	newer[4] = envelope.Version + 1
	Is(t, target.UnmarshalBinary(Reseal(newer)), errs.ErrFormat, "newer")
	if err := target.UnmarshalBinary(data); err != nil {
		t.Errorf("failures changed the receiver: %v", err)
	}

	t.Run("huge sizes", func(t *testing.T) { checkHugeSizes[T, P](t, data) })
}

// checkHugeSizes requires that a huge size, wherever a field may be, allocates no more than the file's worth.
func checkHugeSizes[T any, P Saved[T]](t *testing.T, data []byte) {
	SkipUnderRace(t)
	claims := make([][]byte, 0, len(data))
	for i := 16; i+12 <= len(data); i++ {
		claim := slices.Clone(data)
		binary.LittleEndian.PutUint64(claim[i:], 1<<24)
		claims = append(claims, Reseal(claim))
	}
	if total := Allocated(func() {
		for _, claim := range claims {
			_, _ = Load[T, P](claim)
		}
	}); total > uint64(len(claims))*16<<10 {
		t.Errorf("%d small files that claim huge sizes allocated %d bytes", len(claims), total)
	}
}

// Fuzz requires that any bytes either are ErrFormat or load as a value that passes
// SaveAgain and that use can exercise. The seeds are the golden files.
func Fuzz[T any, P Saved[T]](f *testing.F, use func(*testing.T, P)) {
	for _, path := range Must(filepath.Glob("testdata/golden/*.rff")) {
		f.Add(Must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, data := range [][]byte{raw, Reseal(raw)} {
			v, err := Load[T, P](data)
			if err != nil {
				Is(t, err, errs.ErrFormat)
				continue
			}
			SaveAgain[T, P](t, data)
			use(t, v)
		}
	})
}

// Finite requires that a call either failed or gave finite values.
func Finite(t *testing.T, values []float64, err error) {
	t.Helper()
	if err == nil && errs.AllFinite("", 0, values) != nil {
		t.Errorf("got %v without an error", values)
	}
}

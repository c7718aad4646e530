package envelope

import (
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rff/rff/internal/errs"
	kit "github.com/rff/rff/internal/testkit"
)

func write(kind Kind, body func(w *Writer)) []byte {
	w := NewWriter(kind)
	body(w)
	return w.Finish()
}

func sample() []byte {
	return write(Regressor, func(w *Writer) {
		w.Int(-2)
		w.Floats(1.5)
		w.Bytes([]byte("ab"))
	})
}

func TestTheBytesAreAsDocumented(t *testing.T) {
	const want = "89524646 0100 0300 1a00000000000000 feffffffffffffff 000000000000f83f 0200000000000000 6162 82b34ee4"
	if got := hex.EncodeToString(sample()); got != strings.ReplaceAll(want, " ", "") {
		t.Errorf("got %s", got)
	}
	r := Open(sample(), Regressor, true)
	if r.Int64() != -2 || r.Float() != 1.5 || !r.More() || string(r.Bytes()) != "ab" || r.More() || r.Close() != nil {
		t.Errorf("reading gives other values, or %v", r.Close())
	}
}

func TestEveryFlippedBitAndTruncationIsRefused(t *testing.T) {
	data := sample()
	for bit := range 8 * len(data) {
		flipped := slices.Clone(data)
		flipped[bit/8] ^= 1 << (bit % 8)
		if Open(flipped, Regressor, true).OK() || Open(data[:bit/8], Regressor, true).OK() {
			t.Errorf("damage at bit %d was accepted", bit)
		}
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	newer, unknown := sample(), sample()
	newer[4], unknown[6] = Version+1, 200
	kit.Is(t, Open(sample(), Classifier, true).Close(), errs.ErrFormat, "learn.Regressor, not a learn.Classifier")
	kit.Is(t, Open(kit.Reseal(newer), Regressor, true).Close(), errs.ErrFormat, "upgrade")
	kit.Is(t, Open(kit.Reseal(unknown), Regressor, true).Close(), errs.ErrFormat, "newer release")
	kit.Is(t, Open(sample(), Regressor, true).Close(), errs.ErrFormat, "after the last field")
	kit.Is(t, Open(sample(), Regressor, false).Close(), errs.ErrParameter, "zero")
}

func TestAReaderKeepsItsFirstFaultAndReturnsZeros(t *testing.T) {
	data := write(Regressor, func(w *Writer) { w.Floats(math.Inf(1), 1, 2) })
	for word, fault := range map[string]func(r *Reader){
		"n is out of range": func(r *Reader) { r.Int("n", 0, 9) },
		"not finite":        func(r *Reader) { r.Floats(1, 2) },
		"larger than":       func(r *Reader) { r.Floats(math.MaxInt, math.MaxInt) },
		"a length":          func(r *Reader) { r.Bytes() },
	} {
		r := Open(data, Regressor, true)
		fault(r)
		if r.Float() != 0 || r.Int("m", 3, 9) != 3 || len(r.Bytes()) != 0 || r.Floats(1, 1) != nil || r.More() {
			t.Errorf("%s: values after the fault", word)
		}
		kit.Is(t, r.Close(), errs.ErrFormat, word)
	}
}

func TestAValueHasTheLowestVersionThatHoldsIt(t *testing.T) {
	for kind, version := range map[Kind]byte{FeatureMap: 1, Posterior: 1, Pipeline: 2, Mean: 2, TableGrids: 3} {
		outer := write(Regressor, func(w *Writer) { w.Nested(NewWriter(kind).Finish()) })
		read := func(data []byte) error {
			r := Open(data, Regressor, true)
			r.Nested()
			return r.Close()
		}
		if outer[4] != version || read(outer) != nil {
			t.Errorf("a model on a %v has version %d, and reads with %v", kind, outer[4], read(outer))
		}
		outer[4] = version%Version + 1
		kit.Is(t, read(kit.Reseal(outer)), errs.ErrFormat, "newer")
	}
}

package envelope_test

import (
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/errs"
	kit "github.com/rff/rff/internal/testkit"
)

func write(kind envelope.Kind, body func(w *envelope.Writer)) []byte {
	w := envelope.NewWriter(kind)
	body(w)
	return w.Finish()
}

func sample() []byte {
	return write(envelope.Regressor, func(w *envelope.Writer) {
		w.Int(-2)
		w.Floats(1.5)
		w.Bytes([]byte("ab"))
	})
}

func TestTheBytesAreAsDocumented(t *testing.T) {
	const want = "89524646 0400 0300 1a00000000000000 feffffffffffffff 000000000000f83f 0200000000000000 6162 d3e513ac"
	if got := hex.EncodeToString(sample()); got != strings.ReplaceAll(want, " ", "") {
		t.Errorf("got %s", got)
	}
	r := envelope.Open(sample(), envelope.Regressor, true)
	if r.Int64() != -2 || r.Float() != 1.5 || string(r.Bytes()) != "ab" || r.Close() != nil {
		t.Errorf("reading gives other values, or %v", r.Close())
	}
}

func TestEveryFlippedBitAndTruncationIsRefused(t *testing.T) {
	data := sample()
	for bit := range 8 * len(data) {
		flipped := slices.Clone(data)
		flipped[bit/8] ^= 1 << (bit % 8)
		if envelope.Open(flipped, envelope.Regressor, true).OK() || envelope.Open(data[:bit/8], envelope.Regressor, true).OK() {
			t.Errorf("damage at bit %d was accepted", bit)
		}
	}
}

func TestRefusalsSayWhy(t *testing.T) {
	newer, unknown := sample(), sample()
	newer[4], unknown[6] = envelope.Version+1, 200
	kit.Is(t, envelope.Open(sample(), envelope.Classifier, true).Close(), errs.ErrFormat, "learn.Regressor, not a learn.Classifier")
	kit.Is(t, envelope.Open(kit.Reseal(newer), envelope.Regressor, true).Close(), errs.ErrFormat, "upgrade")
	kit.Is(t, envelope.Open(kit.Reseal(unknown), envelope.Regressor, true).Close(), errs.ErrFormat, "newer release")
	kit.Is(t, envelope.Open(sample(), envelope.Regressor, true).Close(), errs.ErrFormat, "after the last field")
	kit.Is(t, envelope.Open(sample(), envelope.Regressor, false).Close(), errs.ErrParameter, "zero")
}

func TestAReaderKeepsItsFirstFaultAndReturnsZeros(t *testing.T) {
	data := write(envelope.Regressor, func(w *envelope.Writer) { w.Floats(math.Inf(1), 1, 2) })
	for word, fault := range map[string]func(r *envelope.Reader){
		"n is out of range": func(r *envelope.Reader) { r.Int("n", 0, 9) },
		"not finite":        func(r *envelope.Reader) { r.Floats(1, 2) },
		"larger than":       func(r *envelope.Reader) { r.Floats(math.MaxInt, math.MaxInt) },
		"a length":          func(r *envelope.Reader) { r.Bytes() },
	} {
		r := envelope.Open(data, envelope.Regressor, true)
		fault(r)
		if r.Float() != 0 || r.Int("m", 3, 9) != 3 || len(r.Bytes()) != 0 || r.Floats(1, 1) != nil || !r.EndsBefore(1) {
			t.Errorf("%s: values after the fault", word)
		}
		kit.Is(t, r.Close(), errs.ErrFormat, word)
	}
}

func TestOnlyAnOlderValueEndsBeforeAField(t *testing.T) {
	for version := byte(1); version <= envelope.Version; version++ {
		data := write(envelope.Regressor, func(w *envelope.Writer) { w.Int(7) })
		data[4] = version
		r := envelope.Open(kit.Reseal(data), envelope.Regressor, true)
		if r.EndsBefore(3) || r.Int64() != 7 {
			t.Errorf("version %d ends before its field", version)
		}
		if r.EndsBefore(3) != (version < 3) || r.Close() != nil {
			t.Errorf("version %d ends wrongly, or with %v", version, r.Close())
		}
	}
}

package landmark

import (
	"github.com/rff/rff/internal/envelope"
	"github.com/rff/rff/internal/kernel"
	"github.com/rff/rff/internal/linalg"
	"github.com/rff/rff/internal/maps"
	"github.com/rff/rff/internal/matrix"
	"github.com/rff/rff/internal/simd"
)

// AsMap returns the *nystroem.Map of a basis. Package nystroem sets it as it is
// initialised, for package gp, whose draws hold such a map.
var AsMap func(*Basis) maps.Map

// Save writes the kernel, the landmarks and the factor. The factor is saved, and not
// made again, because another CPU might pivot otherwise, and so give other features.
func (b *Basis) Save(w *envelope.Writer) error {
	if err := b.Kernel.Save(w); err != nil {
		return err
	}
	w.Int(int64(b.Size()))
	w.Floats(b.Rows.Data...)
	w.Flag(b.Factored())
	if !b.Factored() {
		return nil
	}
	for _, rank := range b.ranks {
		w.Int(int64(rank))
	}
	for i := range b.Size() {
		w.Floats(b.factor.Row(i)[i:]...)
	}
	return nil
}

// maxFactor is far above the factor of any kernel with a unit diagonal, and keeps its features bounded.
const maxFactor = 1e50

// Load undoes Save. It returns nil after a fault, which it records in r.
func Load(r *envelope.Reader) *Basis {
	k := kernel.Load(r)
	f := r.Int("the number of landmarks", 1, MaxLandmarks)
	if !r.OK() {
		return nil
	}
	r.Check(CheckSize("the file", f, k.Dim))
	rows := r.Floats(f, k.Dim)
	factored := r.Flag()
	if !r.OK() || factored && !r.Has(f*(f+3)/2, 1) {
		return nil
	}
	landmarks := matrix.Shaped(f, k.Dim, rows)
	r.Check(k.CheckDomain("a landmark", 0, landmarks))
	b := Unfactored(k.Against(landmarks))
	if !factored {
		return b
	}
	b.ranks = make([]int, f)
	seen, u := make([]bool, f), matrix.New(f, f)
	for i := range b.ranks {
		rank := r.Int("the rank of a landmark", 0, f-1)
		r.Require(!seen[rank], "two landmarks have the same rank")
		seen[rank] = true
		b.ranks[i] = rank
	}
	for i := range f {
		r.FloatsTo(u.Row(i)[i:])
	}
	r.Require(!k.Unit() || simd.Within(u.Data, maxFactor), "the factor is out of range")
	if !r.OK() {
		return nil
	}
	b.factor = linalg.Serial.NewUpper(u)
	return b
}

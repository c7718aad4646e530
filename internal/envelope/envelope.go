// Package envelope frames every saved value with a kind, a version and a
// checksum. docs/file-format.md describes the bytes.
package envelope

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
)

// Version is the format that every value is written in. All earlier ones are read.
const Version = 4

const (
	magic        = "\x89RFF"
	headerBytes  = 16
	trailerBytes = 4
)

var (
	order      = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// A Kind says which type was saved. The numbers are part of the format.
type Kind uint16

// The kinds.
const (
	FeatureMap Kind = 1 + iota
	NeuralMap
	Regressor
	Classifier
	Accumulator
	ClassAccumulator
	Posterior
	Pipeline
	Encoder
	NystroemMap
	BinningMap
	Online
	Process
	Mean
	TableGrids
	PolynomialMap
	Chi2Map
	TabularModel
)

var kindNames = []string{
	FeatureMap: "rff.FeatureMap", NeuralMap: "neural.Map", Regressor: "learn.Regressor", Classifier: "learn.Classifier",
	Accumulator: "learn.Accumulator", ClassAccumulator: "learn.ClassAccumulator", Posterior: "learn.Posterior",
	Pipeline: "pipeline.Map", Encoder: "pipeline.Encoder", NystroemMap: "nystroem.Map", BinningMap: "binning.Map",
	Online: "learn.Online", Process: "gp.Process", Mean: "mmd.Mean", TableGrids: "map of a table's grids",
	PolynomialMap: "polynomial.Map", Chi2Map: "chi2.Map", TabularModel: "tabular.Model",
}

func (k Kind) String() string {
	if k > 0 && int(k) < len(kindNames) {
		return kindNames[k]
	}
	return fmt.Sprintf("value of kind %d from a newer release", uint16(k))
}

// versionOf returns the version that data claims to be, or 0.
func versionOf(data []byte) uint16 {
	if len(data) < headerBytes {
		return 0
	}
	return order.Uint16(data[4:])
}

// KindOf returns the kind that data claims to be, or 0.
func KindOf(data []byte) Kind {
	if len(data) < headerBytes {
		return 0
	}
	return Kind(order.Uint16(data[6:]))
}

// A Writer builds one saved value.
type Writer struct{ buf []byte }

// NewWriter starts a value.
func NewWriter(kind Kind) *Writer {
	buf := order.AppendUint16(order.AppendUint16([]byte(magic), Version), uint16(kind))
	return &Writer{order.AppendUint64(buf, 0)}
}

// Grow makes room for n more bytes.
func (w *Writer) Grow(n int) { w.buf = slices.Grow(w.buf, n+trailerBytes) }

// Int appends a signed 64-bit integer.
func (w *Writer) Int(v int64) { w.buf = order.AppendUint64(w.buf, uint64(v)) }

// Flag appends 1 or 0, as an integer.
func (w *Writer) Flag(set bool) {
	if set {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Floats appends values, without their number.
func (w *Writer) Floats(values ...float64) {
	w.Grow(8 * len(values))
	for _, v := range values {
		w.buf = order.AppendUint64(w.buf, math.Float64bits(v))
	}
}

// Bytes appends the length of b, and b.
func (w *Writer) Bytes(b []byte) {
	w.Int(int64(len(b)))
	w.buf = append(w.buf, b...)
}

// Finish returns the saved value.
func (w *Writer) Finish() []byte {
	order.PutUint64(w.buf[8:], uint64(len(w.buf)-headerBytes))
	return order.AppendUint32(w.buf, crc32.Checksum(w.buf, castagnoli))
}

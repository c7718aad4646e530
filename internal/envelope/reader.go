package envelope

import (
	"cmp"
	"hash/crc32"
	"math"

	"github.com/rff/rff/internal/errs"
)

// A Reader takes a saved value apart. After its first fault it returns zeros,
// and it never allocates more than the data that is really there.
type Reader struct {
	rest    []byte
	err     error
	version uint16
}

// Open checks the frame of a value that is to be loaded into a receiver, which
// must be a zero value and not nil.
func Open(data []byte, kind Kind, receiverIsZero bool) *Reader {
	if !receiverIsZero {
		return &Reader{err: errs.Parameter("UnmarshalBinary needs a new, zero %v to load into", kind)}
	}
	if checkFrame(data, "") != nil || KindOf(data) != kind {
		return &Reader{err: Refuse(data, kind.String())}
	}
	return &Reader{rest: data[headerBytes : len(data)-trailerBytes], version: versionOf(data)}
}

// Refuse says why data is not the saved value that is wanted.
func Refuse(data []byte, wanted string) error {
	return cmp.Or(checkFrame(data, wanted), errs.Format("this is a saved %v, not a %s", KindOf(data), wanted))
}

func checkFrame(data []byte, wanted string) error {
	if len(data) < headerBytes+trailerBytes || string(data[:len(magic)]) != magic {
		return errs.Format("these %d bytes do not start as a saved %s does", len(data), wanted)
	}
	end := len(data) - trailerBytes
	switch version, size := versionOf(data), order.Uint64(data[8:]); {
	case version > Version:
		return errs.Format("format version %d is newer than this release reads (%d); upgrade the library", version, Version)
	case size != uint64(end-headerBytes):
		return errs.Format("%d bytes of content where the header says %d: truncated or damaged", end-headerBytes, size)
	case version == 0 || order.Uint32(data[end:]) != crc32.Checksum(data[:end], castagnoli):
		return errs.Format("the checksum does not match: the data is damaged")
	}
	return nil
}

// OK reports whether there has been no fault.
func (r *Reader) OK() bool { return r.err == nil }

// Check records err, if any, as a fault of the format alone.
func (r *Reader) Check(err error) {
	if err != nil {
		r.Require(false, err.Error())
	}
}

// Require records a fault unless ok.
func (r *Reader) Require(ok bool, fault string) {
	if !ok && r.err == nil {
		r.err = errs.Format("%s", fault)
	}
}

// EndsBefore reports whether the value has no more fields and is older than the version, from
// which on the next field is always written. It is also true after a fault.
func (r *Reader) EndsBefore(version uint16) bool {
	return !r.OK() || r.version < version && len(r.rest) == 0
}

// NumbersLeft is how many ints or floats the unread bytes could hold.
func (r *Reader) NumbersLeft() int { return len(r.rest) / 8 }

// Close returns the first fault. Bytes left over are one.
func (r *Reader) Close() error {
	r.Require(len(r.rest) == 0, "there are bytes after the last field")
	return r.err
}

// Has requires that rows x cols values of eight bytes remain.
func (r *Reader) Has(rows, cols int) bool {
	r.Require(rows >= 0 && cols > 0 && rows <= len(r.rest)/8/cols, "a size is larger than the data that follows it")
	return r.OK()
}

func (r *Reader) word() uint64 {
	v := order.Uint64(r.rest)
	r.rest = r.rest[8:]
	return v
}

// Int64 reads any integer.
func (r *Reader) Int64() int64 {
	if !r.Has(1, 1) {
		return 0
	}
	return int64(r.word())
}

// Int reads an integer in [lo, hi], and returns lo after a fault.
func (r *Reader) Int(name string, lo, hi int) int {
	v := r.Int64()
	r.Require(v >= int64(lo) && v <= int64(hi), name+" is out of range")
	if !r.OK() {
		return lo
	}
	return int(v)
}

// Flag reads what Writer.Flag wrote.
func (r *Reader) Flag() bool { return r.Int("a flag", 0, 1) == 1 }

// Float reads a finite value.
func (r *Reader) Float() float64 {
	if v := r.Floats(1, 1); v != nil {
		return v[0]
	}
	return 0
}

// Floats reads rows x cols finite values, and returns nil after a fault.
func (r *Reader) Floats(rows, cols int) []float64 {
	if !r.Has(rows, cols) {
		return nil
	}
	values := make([]float64, rows*cols)
	r.FloatsTo(values)
	if !r.OK() {
		return nil
	}
	return values
}

// FloatsTo fills dst with finite values.
func (r *Reader) FloatsTo(dst []float64) {
	if !r.Has(len(dst), 1) {
		return
	}
	for i := range dst {
		dst[i] = math.Float64frombits(r.word())
		r.Require(errs.Finite(dst[i]), "a value is not finite")
	}
}

// Bytes reads what Writer.Bytes wrote, without copying it.
func (r *Reader) Bytes() []byte {
	n := r.Int("a length", 0, len(r.rest)-8)
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

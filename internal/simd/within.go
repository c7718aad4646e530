package simd

import (
	"encoding/binary"
	"math"
	"unsafe"
)

const (
	withinRun        = 4   // vectors that the routine takes at a time
	withinLeastBytes = 512 // less does not repay the call
)

// Within reports whether |v| <= bound for all of x, which no NaN is. The bound is not negative.
func Within[T Float](x []T, bound T) bool {
	if len(x)*sizeOf[T]() < withinLeastBytes {
		return withinWords(x, bound)
	}
	whole := inRuns[T](len(x), withinRun)
	for i := 0; i < whole; i += maxElementwise {
		if !withinVectors(x[i:min(i+maxElementwise, whole)], bound) {
			return false
		}
	}
	return withinWords(x[whole:], bound)
}

// withinVectors is Within for whole runs of vectors.
func withinVectors[T Float](x []T, bound T) bool {
	limit := bound // and then the next bit pattern, which after an infinity is a NaN
	if sizeOf[T]() == 4 {
		*(*uint32)(unsafe.Pointer(&limit))++
	} else {
		*(*uint64)(unsafe.Pointer(&limit))++
	}
	var signs [maxLanes]T
	run[T](signsWithin, &args{
		dst: unsafe.Pointer(&signs), x: reading(x), w: unsafe.Pointer(&limit),
		consts: unsafe.Pointer(&tablesOf[T]().elementary), count: vectors[T](len(x)) / withinRun,
	})
	for _, sign := range signs[:lanes[T]()] {
		if !math.Signbit(float64(sign)) {
			return false
		}
	}
	return true
}

// withinWords is Within without vectors.
//
// Magnitudes order as their bits do, and adding the room above the bound
// carries into the sign bit just for those that exceed it. So the test needs
// no branch, and takes float32 two at a time.
func withinWords[T Float](x []T, bound T) bool {
	var magnitudes, room uint64
	if sizeOf[T]() == 4 {
		const twice = 1<<32 + 1
		magnitudes = (1<<31 - 1) * twice
		room = magnitudes - uint64(*(*uint32)(unsafe.Pointer(&bound)))*twice
	} else {
		magnitudes = 1<<63 - 1
		room = magnitudes - *(*uint64)(unsafe.Pointer(&bound))
	}
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(x))), len(x)*sizeOf[T]())
	var carries uint64

	for ; len(bytes) >= 32; bytes = bytes[32:] {
		carries |= (word(bytes)&magnitudes + room) | (word(bytes[8:])&magnitudes + room) |
			(word(bytes[16:])&magnitudes + room) | (word(bytes[24:])&magnitudes + room)
	}
	for _, v := range x[len(x)-len(bytes)/sizeOf[T]():] {
		if within := v <= bound && v >= -bound; !within { // nor is NaN
			return false
		}
	}
	return carries&^magnitudes == 0
}

func word(b []byte) uint64 { return binary.NativeEndian.Uint64(b) }

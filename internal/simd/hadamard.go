package simd

import "unsafe"

// MinHadamard is the shortest transform.
const MinHadamard = 64

// Hadamard sets each block of p elements of dst to H (diagonal * x), where H is the
// unnormalised Walsh-Hadamard matrix in natural order. p is a power of two, at least
// MinHadamard, and dst may be x.
func Hadamard[T Float](dst, x, diagonal []T, p int) {
	n := len(dst)
	checkBlocks(n, p)
	x, diagonal = x[:n], diagonal[:n]
	if !Available() {
		for i := 0; i < n; i += p {
			hadamardPortable(dst[i:i+p], x[i:], diagonal[i:])
		}
		return
	}
	a := args{
		dst: writing(dst), x: reading(x), w: reading(diagonal),
		consts: unsafe.Pointer(&tablesOf[T]().laneSigns), k: 4, count: vectors[T](n) / 4,
	}
	run[T](butterflyFirst, &a)
	for length := vectors[T](p); a.k < length; a.k *= 4 {
		a.dstStride = a.k * active.vectorBytes
		if 2*a.k == length {
			a.count /= 2
			run[T](butterfly2, &a)
			return
		}
		a.count /= 4
		run[T](butterfly4, &a)
	}
}

// Rotate turns the pairs (a, b) = (x[k], x[k+p/2]) of each block of p elements into
// (c a - s b, s a + c b), where c and s are in the same places of turns. p is as for Hadamard.
func Rotate[T Float](x, turns []T, p int) {
	checkBlocks(len(x), p)
	turns = turns[:len(x)]
	if Available() {
		run[T](rotatePairs, &args{
			dst: writing(x), w: reading(turns), dstStride: p / 2 * sizeOf[T](), k: vectors[T](p / 2), count: len(x) / p,
		})
		return
	}
	for i, h := 0, p/2; i < len(x); i += p {
		a, b, c, s := x[i:][:h], x[i+h:][:h], turns[i:][:h], turns[i+h:][:h]
		for k := range a {
			a[k], b[k] = c[k]*a[k]-s[k]*b[k], s[k]*a[k]+c[k]*b[k]
		}
	}
}

func checkBlocks(n, p int) {
	if p < MinHadamard || p&(p-1) != 0 || n&(p-1) != 0 {
		panic("simd: bad Hadamard length")
	}
}

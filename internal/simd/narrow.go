package simd

// Convert copies src to dst, rounding to nearest where that is narrower.
func Convert[To, From Float](dst []To, src []From) {
	dst = dst[:len(src)]
	for Available() && sizeOf[To]() < sizeOf[From]() && len(src) >= lanes[From]() {
		n := min(len(src), maxElementwise) &^ (lanes[From]() - 1)
		run[From](narrowEach, &args{dst: writing(dst[:n]), x: reading(src[:n]), count: vectors[From](n)})
		dst, src = dst[n:], src[n:]
	}
	for i, v := range src {
		dst[i] = To(v)
	}
}

package simd

// Convert copies src to dst, rounding to nearest where that is narrower.
func Convert[To, From Float](dst []To, src []From) {
	dst = dst[:len(src)]
	whole := 0
	if sizeOf[To]() < sizeOf[From]() {
		whole = inRuns[From](len(src), 1)
	}
	for i := 0; i < whole; i += maxElementwise {
		end := min(i+maxElementwise, whole)
		run[From](narrowEach, &args{dst: writing(dst[i:end]), x: reading(src[i:end]), count: vectors[From](end - i)})
	}
	dst, src = dst[whole:], src[whole:]
	for i, v := range src {
		dst[i] = To(v)
	}
}

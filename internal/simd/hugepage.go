package simd

import (
	"os"
	"strconv"
	"strings"
	"unsafe"
)

const hugePageBytes = 2 << 20

// hugePagesDisabled is how an operator keeps huge pages from the Go heap. Advice would
// override that, and it outlives the slice. Like the runtime, read it only at start.
var hugePagesDisabled = disablesHugePages(os.Getenv("GODEBUG"))

// disablesHugePages reports whether the last valid disablethp setting is not 0.
func disablesHugePages(godebug string) (off bool) {
	for setting := range strings.SplitSeq(godebug, ",") {
		if value, ok := strings.CutPrefix(setting, "disablethp="); ok {
			if n, err := strconv.Atoi(value); err == nil {
				off = n != 0
			}
		}
	}
	return off
}

// Make is make([]T, n), but puts a large array on huge pages where the system has them.
// Faulting a fresh output in 4 KiB at a time costs several times the arithmetic
// that fills it, and scattered reads of large weights miss the TLB.
func Make[T any](n int) []T {
	s := make([]T, n)
	if size := n * int(unsafe.Sizeof(s[0])); size >= 2*hugePageBytes && !hugePagesDisabled {
		b := unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), size)
		b = b[-uintptr(unsafe.Pointer(&b[0]))%hugePageBytes:]
		adviseHugePages(b[:len(b)&^(hugePageBytes-1)])
	}
	return s
}

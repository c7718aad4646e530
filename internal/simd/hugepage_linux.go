package simd

import "golang.org/x/sys/unix"

func adviseHugePages(pages []byte) {
	_ = unix.Madvise(pages, unix.MADV_HUGEPAGE) // a refusal costs only time
}

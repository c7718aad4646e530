package main

import (
	"fmt"
	"slices"
	"strings"
)

// A header is the names of the inputs and the target, of a shard that has them.
type header struct {
	File  string
	Names []string
}

// checkHeaders reports the first shard, by name, whose header differs from
// those before it. The headers have one length, which readFn has checked.
func checkHeaders(headers []header) error {
	headers = slices.SortedFunc(slices.Values(headers), func(a, b header) int { return strings.Compare(a.File, b.File) })
	for _, h := range headers {
		first := headers[0]
		for i, name := range h.Names {
			if name != first.Names[i] {
				return fmt.Errorf("headers disagree: %q in %s stands where %[4]s has %[3]q; give every shard the same columns in the same order",
					first.Names[i], first.File, name, h.File)
			}
		}
	}
	return nil
}

//go:build !linux

package projection

import "time"

var began = time.Now()

// threadTime is the time on the wall, which is the thread's on an idle machine.
func threadTime() time.Duration { return time.Since(began) }

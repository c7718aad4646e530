package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"
)

// CheckOutput refuses, before the work is done, a path that is in no folder, is a folder, or is one of some other files.
func CheckOutput(path string, others ...string) error {
	info, err := os.Stat(path)
	for _, other := range others {
		otherInfo, _ := os.Stat(other)
		if filepath.Clean(other) == filepath.Clean(path) || os.SameFile(info, otherInfo) {
			return fmt.Errorf("%s is also an input, or another output; choose another file to write", path)
		}
	}
	_, errFolder := os.Stat(filepath.Dir(path) + "/.")
	if errFolder != nil || err == nil && info.IsDir() {
		return fmt.Errorf("cannot write %s, which is a directory or is not in one", path)
	}
	return nil
}

// WriteFile replaces a file at once, and keeps its mode. A rename would destroy a link, a device or a pipe.
func WriteFile(path string, data []byte) error {
	target, _ := filepath.EvalSymlinks(path)
	path = cmp.Or(target, path)
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666)
	}
	return maybe.WriteFile(path, data, 0o666)
}

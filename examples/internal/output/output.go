// Package output writes the example programs' files, so that a failed run leaves an
// existing file as it was, and a successful one keeps its mode.
package output

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A File is a path, and what to put there.
type File struct {
	Path string
	Data []byte
}

// Check reports, before the work is done, whether Write could replace path, and
// refuses it if it is one of the inputs.
func Check(path string, inputs ...string) error {
	for _, input := range inputs {
		if same(path, input) {
			return fmt.Errorf("%s is also an input, or another output; choose another file to write", path)
		}
	}
	temp, _, err := stage(File{Path: path})
	if temp != "" {
		err = errors.Join(err, os.Remove(temp))
	}
	return err
}

func same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return b != "" && filepath.Clean(a) == filepath.Clean(b) || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Write writes every file beside its path, and only then renames them into place.
// It follows symbolic links, and writes straight to a device or a pipe.
func Write(files ...File) error {
	temps, targets := make([]string, len(files)), make([]string, len(files))
	defer func() {
		for _, temp := range temps {
			_ = os.Remove(temp)
		}
	}()
	for i, f := range files {
		var err error
		temps[i], targets[i], err = stage(f)
		if err != nil {
			return err
		}
	}
	for i, f := range files {
		if temps[i] == "" {
			if err := os.WriteFile(f.Path, f.Data, 0o666); err != nil {
				return err
			}
		}
	}
	for i, temp := range temps {
		if temp != "" {
			if err := os.Rename(temp, targets[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// stage writes f to a new file, temp, beside the target that it is to replace. temp is
// empty where a rename would destroy a device, a pipe or a link to a file yet to be made.
func stage(f File) (temp, target string, err error) {
	defer func() {
		var cause *fs.PathError
		if errors.As(err, &cause) { // whose path may be the temporary one
			err = fmt.Errorf("cannot write %s: %w", f.Path, cause.Err)
		}
	}()
	target = f.Path
	mode := fs.FileMode(0o666)
	old, err := os.Stat(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if _, err := os.Lstat(target); err == nil {
			return "", target, nil
		}
	case err != nil:
		return "", "", err
	case old.IsDir():
		return "", "", fmt.Errorf("%s is a directory; name a file", f.Path)
	case !old.Mode().IsRegular():
		return "", target, nil
	default:
		mode = old.Mode().Perm()
		// A rename would replace even a file that its owner has made read-only.
		probe, err := os.OpenFile(target, os.O_WRONLY, 0)
		if err != nil {
			return "", "", err
		}
		_ = probe.Close()
		if target, err = filepath.EvalSymlinks(target); err != nil {
			return "", "", err
		}
	}
	w, err := os.OpenFile(filepath.Join(filepath.Dir(target), "."+rand.Text()+".tmp"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", "", err
	}
	_, err = w.Write(f.Data)
	if old != nil {
		err = errors.Join(err, w.Chmod(mode)) // the umask has narrowed it
	}
	return w.Name(), target, errors.Join(err, w.Sync(), w.Close())
}

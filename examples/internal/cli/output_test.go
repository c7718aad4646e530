//go:build unix

package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	kit "github.com/rff/rff/internal/testkit"
)

func existing(t *testing.T, mode fs.FileMode) string {
	path := filepath.Join(t.TempDir(), "file")
	kit.Must(0, os.WriteFile(path, []byte("old"), 0o600))
	kit.Must(0, os.Chmod(path, mode))
	return path
}

// wantOnly checks a file's content and mode, and that it is alone in its folder.
func wantOnly(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	if got := string(kit.Must(os.ReadFile(path))); got != content {
		t.Errorf("content = %q, want %q", got, content)
	}
	if got := kit.Must(os.Lstat(path)).Mode(); got != mode {
		t.Errorf("mode = %v, want %v", got, mode)
	}
	if entries := kit.Must(os.ReadDir(filepath.Dir(path))); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestModeIsKept(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	for _, mode := range []fs.FileMode{0o600, 0o644, 0o666, 0o755} {
		path := existing(t, mode)
		kit.Must(0, CheckOutput(path))
		wantOnly(t, path, "old", mode)
		kit.Must(0, WriteFile(path, []byte("new")))
		wantOnly(t, path, "new", mode)
	}
	path := filepath.Join(t.TempDir(), "new")
	kit.Must(0, WriteFile(path, []byte("new")))
	wantOnly(t, path, "new", 0o640)
}

func TestPlacesThatCannotBeWritten(t *testing.T) {
	path := existing(t, 0o644)
	for _, bad := range []string{filepath.Join(t.TempDir(), "absent", "file"), t.TempDir(), filepath.Join(path, "file")} {
		if err := CheckOutput(bad); err == nil || !strings.Contains(err.Error(), bad) || WriteFile(bad, nil) == nil {
			t.Errorf("%s: error = %v", bad, err)
		}
		wantOnly(t, path, "old", 0o644)
	}
}

func TestLinksAreFollowed(t *testing.T) {
	for _, path := range []string{existing(t, 0o640), filepath.Join(t.TempDir(), "new")} {
		link := filepath.Join(t.TempDir(), "link")
		kit.Must(0, os.Symlink(path, link))
		kit.Must(0, WriteFile(link, []byte("new")))
		if got := string(kit.Must(os.ReadFile(path))); got != "new" || kit.Must(os.Readlink(link)) != path {
			t.Errorf("content = %q", got)
		}
		if CheckOutput(link, "", path) == nil {
			t.Error("an input is accepted as the output")
		}
	}
}

func TestPipeStaysAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	kit.Must(0, syscall.Mkfifo(path, 0o600))
	kit.Must(0, CheckOutput(path))
	read := make(chan []byte)
	go func() { read <- kit.Must(os.ReadFile(path)) }()
	kit.Must(0, WriteFile(path, []byte("new")))
	if got := string(<-read); got != "new" || kit.Must(os.Stat(path)).Mode().IsRegular() {
		t.Errorf("read %q", got)
	}
}

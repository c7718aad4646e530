// Package cli is what the examples share as commands: their arguments, exit status and output files.
package cli

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2/maybe"
)

// Run is the core of a program. args excludes the program's name.
type Run func(args []string, stdout, stderr io.Writer) error

// Main calls run, and exits with status 1 if it fails or its output is lost.
func Main(run Run) {
	stdout := bufio.NewWriterSize(os.Stdout, 1) // it keeps the first error, so that programs need not check each print
	if err := cmp.Or(run(os.Args[1:], stdout, os.Stderr), stdout.Flush()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// Parse parses args, which may end in at most maxFiles file names.
func Parse(flags *flag.FlagSet, args []string, maxFiles int) error {
	if err := flags.Parse(args); err != nil || flags.NArg() <= maxFiles {
		return err
	}
	return fmt.Errorf("unexpected argument %q\nusage: %s", flags.Arg(maxFiles), flags.Name())
}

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

var formula = regexp.MustCompile(`(?s)^([=@\t\r]|[-+].*[^\d.])`)

// AsText puts an apostrophe before a cell that a spreadsheet would run as a formula. A signed number is none.
func AsText(text string) string { return formula.ReplaceAllString(text, "'$0") }

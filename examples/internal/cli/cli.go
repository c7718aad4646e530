// Package cli is the command-line handling that the examples share.
package cli

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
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
	err := flags.Parse(args)
	if err == nil && flags.NArg() > maxFiles {
		err = fmt.Errorf("unexpected argument %q\nusage: %s", flags.Arg(maxFiles), flags.Name())
	}
	return err
}

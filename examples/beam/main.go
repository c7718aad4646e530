// Beam trains an exact ridge regression or classifier on any saved map over
// sharded CSV files, as an Apache Beam pipeline.
//
//	beam -input 'shards/*.csv.gz' -length_scale 8 -alpha 0.1 -output model.rff
//	beam -input 'shards/*.csv.gz' -map map.rff -classes ash,elm,oak -output model.rff
//
// With no arguments it trains on generated shards, and compares the model with
// that of learn.FitRidge.
//
// The default runner, Prism, listens on every network interface. docs/beam.md
// shows how to confine it to a network namespace.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
)

func main() {
	var c config
	c.define(flag.CommandLine)
	flag.Parse()
	if len(os.Args) == 1 {
		log.LogLevel = "warn" // Beam's progress would bury the demonstration's four lines
	}
	beam.Init() // on a remote worker this never returns

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout, c, flag.CommandLine)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "beam:", err)
		os.Exit(1)
	}
}

// run does what the parsed flags ask.
func run(ctx context.Context, w io.Writer, c config, flags *flag.FlagSet) error {
	if flags.NFlag() == 0 && flags.NArg() == 0 {
		return demo(ctx, w)
	}
	if err := c.check(flags); err != nil {
		return err
	}
	model, err := train(ctx, c)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "wrote %s: %d features, alpha %g\n", c.output, model.Transformer().OutputDim(), model.Alpha())
	return err
}

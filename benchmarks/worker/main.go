// Worker is the benchmark's Go contestant. It is built once for each set of build
// tags, and answers requests on its standard input. Any failure ends it.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/benchmarks/internal/projection"
	"github.com/rff/rff/benchmarks/internal/wire"
	"github.com/rff/rff/internal/simd"
)

var methods = map[string]func(problem) trial{
	"transform": transform, "sampled transform": sampledTransform, "plain gonum": plainGonum, "roofline": roofline,
	"draw": fitMap, "drawn map": drawnMap, "kernel error": kernelError, "gram": gram, "neural": neuralMap,
	"predict": predict, "ridge": ridge, "logistic": logistic, "ridge classifier": ridgeClassifier, "auto": auto,
	"train": train, "dated": dated, "gp": process, "mmd": twoSampleTest, "probabilities": probabilities, "accumulate": accumulate,
	"named map": namedMap, "named map, new output": namedMapNewOutput, "sketch error": sketchError,
}

// A problem is a method's settings, and the folder of its matrices.
type problem struct {
	method, dir string
	wire.Settings
}

func (p problem) matrix(name string) *mat.Dense { return must(wire.Read(p.dir, name)) }

// A trial is a method set up for one problem.
type trial struct {
	call   func()
	values func() []float64 // after a call, and not timed
	factor float64          // if set, multiplies the time of a call

	projected *projection.Result // if set, the calls keep their least time here
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func lookUp[T any](table map[string]T, name string) T {
	v, ok := table[name]
	if !ok {
		log.Fatalf("the worker does not know %q", name)
	}
	return v
}

// measure times batches of calls for a budget of seconds.
func (t trial) measure(batch int, budget float64) wire.Reply {
	reply := wire.Reply{Seconds: math.Inf(1), Version: fmt.Sprintf("rff (%s, %s)", simd.Name(), runtime.Version())}
	var before, after runtime.MemStats
	begin := time.Now()
	for {
		runtime.ReadMemStats(&before)
		start := time.Now()
		for range batch {
			t.call()
		}
		reply.Seconds = min(reply.Seconds, time.Since(start).Seconds()/float64(batch))
		runtime.ReadMemStats(&after)
		if time.Since(begin).Seconds() >= budget {
			break
		}
	}
	// Only the last batch counts, as the first fills the pools that a collection emptied.
	reply.Allocated = float64(after.TotalAlloc-before.TotalAlloc) / float64(batch)
	if t.factor != 0 {
		reply.Seconds *= t.factor
	}
	if t.projected != nil {
		reply.Seconds, reply.Work = t.projected.Projected.Seconds(), t.projected.Work.Seconds()
	}
	if t.values != nil {
		reply.Values = t.values()
	}
	return reply
}

func main() {
	in := json.NewDecoder(os.Stdin)
	out := json.NewEncoder(os.Stdout)
	trials := map[problem]trial{}
	var dir string
	for {
		var r wire.Request
		err := in.Decode(&r)
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			log.Fatal(err)
		}
		if r.Dir != dir {
			clear(trials)
			dir = r.Dir
		}
		p := problem{r.Method, r.Dir, r.Settings}
		if trials[p].call == nil {
			trials[p] = setUp(p)
			runtime.GC()         // a second collection empties the pools
			debug.FreeOSMemory() // so that a call's memory shows as growth
		}
		var reply wire.Reply
		if r.Batch > 0 {
			reply = trials[p].measure(r.Batch, r.Budget)
			runtime.GC() // now, and not in another contestant's time
		}
		must(0, out.Encode(reply))
	}
}

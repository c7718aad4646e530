// Package harness times contestants side by side. Each is a process of its own. All
// get the same numbers, have their results checked, and take turns, so that a busy
// machine slows them alike.
package harness

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/benchmarks/internal/wire"
)

// A Bench starts contestants as they are needed, and keeps them until Close.
type Bench struct {
	Rounds int     // turns of each entry
	Budget float64 // seconds in a turn, which has at least one call

	pythons  []string
	revision string // a commit, or none
	dir      string
	commands map[string][]string
	running  map[processKey]*process
	versions map[string]bool
	written  *Problem // whose matrices are in dataDir
	dataDir  string
}

type processKey struct {
	contestant string
	threads    int
}

// A Problem is the matrices that every contestant gets, by name.
type Problem struct {
	Matrices map[string]*mat.Dense
	Batch    int // calls to time together, if one is too short for the clock
}

// An Entry is one method of one contestant.
type Entry struct {
	Name       string // of its result; of entries that share one, the quickest counts
	Contestant string
	Method     string
	Threads    int // 0 means 1
	wire.Settings
}

// A Result is an entry's quickest turn.
type Result struct {
	wire.Reply
	Memory float64 // the peak of resident bytes in the first turn, beyond the set-up
}

// A Check judges the values of a reply.
type Check func(e Entry, values []float64) error

// New returns a bench that looks for each peer in the given interpreters, in order.
func New(pythons []string) (*Bench, error) {
	dir, err := os.MkdirTemp("", "rff-benchmarks")
	return &Bench{
		Rounds: 1, pythons: pythons, dir: dir,
		commands: map[string][]string{}, running: map[processKey]*process{}, versions: map[string]bool{},
	}, err
}

// Close ends the contestants, and removes their files.
func (b *Bench) Close() (err error) {
	for _, p := range b.running {
		err = errors.Join(err, p.stop())
	}
	return errors.Join(err, os.RemoveAll(b.dir))
}

// TakeVersions returns the versions of the contestants that have replied since it was last called.
func (b *Bench) TakeVersions() []string {
	defer clear(b.versions)
	return slices.Sorted(maps.Keys(b.versions))
}

// Compare gives the entries their turns, checks every reply, and returns the results by
// name. An entry whose contestant is missing has none.
func (b *Bench) Compare(p *Problem, check Check, entries ...Entry) (map[string]Result, error) {
	best := map[string]Result{}
	memory := make([]float64, len(entries))
	for round := range b.Rounds {
		for i, e := range entries {
			r, err := b.warmTurn(p, e)
			if err != nil {
				return nil, err
			}
			if r.Seconds == 0 {
				continue
			}
			if err := check(e, r.Values); err != nil {
				return nil, fmt.Errorf("%s (%s, %s): %w", e.Name, e.Contestant, e.Method, err)
			}
			if round == 0 {
				memory[i] = r.Memory
			}
			if old, ok := best[e.Name]; !ok || r.Seconds < old.Seconds {
				best[e.Name] = Result{r.Reply, memory[i]}
			}
		}
	}
	return best, nil
}

// warmTurn takes a turn, and another at once if the time to get fresh memory may have weighed in the first. A virtual
// machine can hand idle memory back to its host, and fetching that again would count against whoever allocates most.
func (b *Bench) warmTurn(p *Problem, e Entry) (Result, error) {
	const (
		coldSecondsPerByte = 3.0 / (1 << 30) // as measured; memory that was freed a moment ago takes a fortieth of that
		notable            = 0.05            // of a call's time
		leastBytes         = 8 << 20         // under which a process has the memory at hand
	)
	first, err := b.turn(p, e, b.Budget)
	if err != nil || first.Memory < leastBytes || first.Memory*coldSecondsPerByte < notable*first.Seconds {
		return first, err
	}
	second, err := b.turn(p, e, b.Budget)
	if err == nil && second.Seconds < first.Seconds {
		first.Reply = second.Reply
	}
	return first, err
}

// Once makes one call. The result is zero if the contestant is missing.
func (b *Bench) Once(p *Problem, e Entry) (Result, error) { return b.turn(p, e, 0) }

func (b *Bench) turn(p *Problem, e Entry, budget float64) (r Result, err error) {
	key := processKey{e.Contestant, cmp.Or(e.Threads, 1)}
	contestant, err := b.process(key)
	if contestant == nil || err != nil {
		return r, err
	}
	if err := b.write(p); err != nil {
		return r, err
	}
	request := wire.Request{Method: e.Method, Dir: b.dataDir, Settings: e.Settings}
	r, err = contestant.measure(request, cmp.Or(p.Batch, 1), budget)
	if err != nil {
		delete(b.running, key)
		return r, fmt.Errorf("%s failed at %q: %w", e.Contestant, e.Method, errors.Join(err, contestant.stop()))
	}
	switch e.Contestant {
	case PureGo: // a build of the same library
	case Revision:
		b.versions["revision "+b.revision] = true
	default:
		b.versions[r.Version] = true
	}
	if key.threads > 1 && e.Contestant != RFF { // OpenMP's and OpenBLAS's threads spin before they sleep
		time.Sleep(time.Duration(min(0.2, 4*budget) * float64(time.Second)))
	}
	return r, nil
}

// process returns a running contestant, or nil if it is missing.
func (b *Bench) process(key processKey) (*process, error) {
	if p := b.running[key]; p != nil {
		return p, nil
	}
	command, err := b.command(key.contestant)
	if command == nil || err != nil {
		return nil, err
	}
	p, err := start(command, key.threads)
	if err == nil {
		b.running[key] = p
	}
	return p, err
}

// write replaces the files of the last problem by those of p.
func (b *Bench) write(p *Problem) (err error) {
	if p == b.written {
		return nil
	}
	if err := os.RemoveAll(b.dataDir); err != nil {
		return err
	}
	b.dataDir, err = os.MkdirTemp(b.dir, "")
	if err != nil {
		return err
	}
	for name, m := range p.Matrices {
		err = errors.Join(err, wire.Write(b.dataDir, name, m))
	}
	b.written = p
	return err
}

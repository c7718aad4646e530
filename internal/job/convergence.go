package job

import "math"

// A Convergence reports the progress of an iteration whose length is not known, as
// the share of the digits that its error has lost on the way to a goal.
type Convergence struct {
	Run   Run
	Stage string

	initial float64
	done    int
}

const percent = 100

// Step reports an error that is over its goal, and returns the context's error.
func (c *Convergence) Step(current, goal float64) error {
	c.initial = max(c.initial, current)
	if share := percent * math.Log(c.initial/current) / math.Log(c.initial/goal); share > float64(c.done) {
		c.done = int(min(share, percent-1))
	}
	return c.Run.Report(c.Stage, c.done, percent)
}

// Finish reports the end of the stage.
func (c *Convergence) Finish() error { return c.Run.Report(c.Stage, percent, percent) }

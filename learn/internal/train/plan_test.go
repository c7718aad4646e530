package train

import (
	"testing"

	"github.com/rff/rff/internal/testkit"
)

func TestLastRunByRegime(t *testing.T) {
	for _, c := range []struct {
		name              string
		rows, frequencies int
		choice            choice
		members           int
		pilots, bandwidth float64
	}{
		{"noisy", 3000, 512, choice{noisy: true}, 4, 0.65, 1},
		{"limited by noise", 3000, 512, choice{lengthGain: 0.03}, 4, 1.3, 1},
		{"not a whole number of members", 3000, 200, choice{}, 1, 1.3, 1},
		{"some gain on few rows", 3000, 512, choice{lengthGain: 0.075}, 4, 1.95, 1},
		{"some gain on many", 12000, 512, choice{lengthGain: 0.075}, 1, 1.95, 1},
		{"some gain on very many", 300000, 512, choice{lengthGain: 0.05}, 1, 5.2, 1},
		{"a large gain on few rows", 750, 512, choice{lengthGain: 0.5}, 1, 2.6, 1},
		{"a large gain on many", 75000, 512, choice{lengthGain: 0.5}, 1, 6.5, 3},
		{"a high band", 75000, 512, choice{lengthGain: 0.5, band: 2}, 1, 6.5, 16},
	} {
		p := &plan{rows: c.rows, groups: c.rows, frequencies: c.frequencies, effort: 1}
		got, pilot := p.final(c.choice), p.pilot(candidate{})
		if got.members != c.members || got.frequencies != c.frequencies || got.bandwidth != c.bandwidth {
			t.Errorf("%s: got %+v", c.name, got)
		}
		testkit.Near(t, c.name, float64(got.steps)/float64(pilot.steps), c.pilots, 0.01)
	}
}

func TestPilotBySize(t *testing.T) {
	for _, c := range []struct {
		rows, groups        int
		batch, steps, level int
		strength            float64 // at level 0
	}{
		{30, 30, 96, 474, 0, 3.21},
		{3000, 3000, 96, 1500, 0, 1.3},
		{48000, 48000, 192, 3000, 0, 0.1625},
		{48000, 3000, 192, 3000, 2, 0.1625},
		{48000, 12, 192, 3000, 3, 0.1625},
		{30000000, 30000000, 240, 60000, 0, 0.0013},
	} {
		p := &plan{rows: c.rows, groups: c.groups, frequencies: 512, effort: 1}
		got := p.pilot(candidate{})
		if got.batch != c.batch || got.steps != c.steps || got.frequencies != memberFrequencies || p.firstLevel() != c.level {
			t.Errorf("%d rows in %d groups: got %+v from level %d", c.rows, c.groups, got, p.firstLevel())
		}
		testkit.Near(t, "the strength", got.strength, c.strength, 0.01*c.strength)
		if top := p.pilot(candidate{level: 20}); top.strength != maxStrength {
			t.Errorf("%d rows: the top strength is %g", c.rows, top.strength)
		}
	}
}

func TestHowMuchIsHeldOut(t *testing.T) {
	for _, c := range []struct {
		name                     string
		census                   census
		parts, folds, finalParts int
	}{
		{"three rows", census{3, 3, 3, 8}, 3, 3, 0},
		{"a small table", census{700, 700, 700, 8}, 5, 5, 0},
		{"a middling one", census{3500, 3500, 3500, 8}, 5, 2, 0},
		{"a large one", census{80000, 80000, 80000, 8}, 20, 1, 40},
		{"customers", census{80000, 2000, 2000, 8}, 5, 3, 0},
		{"two months", census{80000, 2, 2, 8}, 2, 2, 0},
		{"a rare class", census{80000, 80000, 200, 8}, 10, 1, 0},
		{"a very rare one", census{80000, 80000, 12, 8}, 5, 5, 0},
		{"too many rows to judge them all", census{8000000, 8000000, 12, 8}, 30, 1, 0},
	} {
		parts, folds := c.census.searchFolds()
		if parts != c.parts || folds != c.folds || c.census.finalParts() != c.finalParts {
			t.Errorf("%s: %d of %d parts, and at last one of %d", c.name, folds, parts, c.census.finalParts())
		}
	}
}

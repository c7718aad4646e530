package simd

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestDisablesReadsGODEBUGAsTheRuntimeDoes(t *testing.T) {
	for godebug, want := range map[string]bool{
		"": false, "disablethp=1": true, "gctrace=1,disablethp=2,madvdontneed=0": true, "disablethp=0": false,
		"disablethp=1,disablethp=0": false, "disablethp=1,disablethp=x": true, "nodisablethp=1": false,
	} {
		if disablesHugePages(godebug) != want {
			t.Errorf("%q: want %t", godebug, want)
		}
	}
}

var kept []byte

// Linux marks an advised mapping with the flag hg.
func TestGODEBUGStopsTheAdvice(t *testing.T) {
	if os.Getenv("RFF_TEST_SMAPS") != "" {
		kept = Make[byte](4 * hugePageBytes)
		smaps, _ := os.ReadFile("/proc/self/smaps")
		_, _ = os.Stdout.Write(smaps)
		return
	}
	if testing.Short() {
		t.Skip("starts the test binary again, which an emulator cannot")
	}
	advised := func(godebug string) bool {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "RFF_TEST_SMAPS=1", "GODEBUG="+godebug)
		out, err := child.Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.Contains(string(out), " hg")
	}
	if !advised("") {
		t.Skip("this system has no transparent huge pages")
	}
	if advised("disablethp=1") {
		t.Error("the heap is still advised to use huge pages")
	}
}

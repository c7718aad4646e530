package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/rff/rff/benchmarks/internal/wire"
)

// A process is a running contestant.
type process struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

func start(command []string, threads int) (*process, error) {
	cmd := exec.Command(command[0], command[1:]...)
	// Each library must find the CPU for itself.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "OPENBLAS_") })
	limits := []string{"GOMAXPROCS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}
	if len(command) == 1 { // the worker, whose own goroutines call OpenBLAS
		cmd.Env = append(cmd.Env, "OPENBLAS_NUM_THREADS=1")
		limits = []string{"GOMAXPROCS"}
	}
	for _, name := range limits {
		cmd.Env = append(cmd.Env, name+"="+strconv.Itoa(threads))
	}
	cmd.Stderr = os.Stderr
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &process{cmd, requests, json.NewDecoder(replies)}, cmd.Start()
}

func (p *process) ask(request wire.Request) (reply wire.Reply, err error) {
	if err := json.NewEncoder(p.requests).Encode(request); err != nil {
		return reply, err
	}
	err = p.replies.Decode(&reply)
	return reply, err
}

// measure sets a method up, and then times it.
func (p *process) measure(request wire.Request, batch int, budget float64) (Result, error) {
	if _, err := p.ask(request); err != nil {
		return Result{}, err
	}
	before := p.resetPeakMemory()
	request.Batch = batch
	request.Budget = budget
	reply, err := p.ask(request)
	if err != nil {
		return Result{}, err
	}
	r := Result{Reply: reply}
	if before > 0 {
		r.Memory = p.peakMemory() - before
	}
	return r, nil
}

func (p *process) stop() error { return errors.Join(p.requests.Close(), p.cmd.Wait()) }

// resetPeakMemory makes the peak equal to what the process holds now, and returns that.
// It needs Linux, as peakMemory does; elsewhere both give 0.
func (p *process) resetPeakMemory() float64 {
	if os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.cmd.Process.Pid), []byte("5"), 0) != nil {
		return 0
	}
	return p.peakMemory()
}

// peakMemory returns the most bytes that have been resident.
func (p *process) peakMemory() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return 0
	}
	return 1024 * kibibytes
}

package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rff/rff/benchmarks/internal/wire"
)

// The contestants: three builds of the worker, by tag, and the Python peers, by module.
const (
	RFF         = "default"
	PureGo      = "purego"
	OpenBLAS    = "openblas"
	Sklearn     = "sklearn"
	NumPy       = "numpy"
	Torch       = "torch"
	JAX         = "jax"
	ONNXRuntime = "onnxruntime"
	LightGBM    = "lightgbm"
)

// command returns the command of a contestant, or nil if it cannot run here.
func (b *Bench) command(contestant string) (command []string, err error) {
	if command, known := b.commands[contestant]; known {
		return command, nil
	}
	switch contestant {
	case RFF, PureGo, OpenBLAS:
		command, err = b.buildWorker(contestant)
	default:
		command = b.findPeer(contestant)
	}
	if err == nil {
		b.commands[contestant] = command
	}
	return command, err
}

func (b *Bench) buildWorker(tag string) ([]string, error) {
	path := filepath.Join(b.dir, tag+".exe")
	output, err := exec.Command("go", "build", "-tags", tag, "-o", path, "./worker").CombinedOutput()
	switch {
	case err == nil:
		return []string{path}, nil
	case tag == OpenBLAS:
		log.Printf("leaving out OpenBLAS, which needs cgo and the library (Debian: libopenblas-dev): %.300s", output)
		return nil, nil
	}
	return nil, fmt.Errorf("building the worker: %w\n%s", err, output)
}

func (b *Bench) findPeer(module string) []string {
	const hasModule = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
	for _, python := range b.pythons {
		if exec.Command(python, "-c", hasModule, module).Run() == nil {
			return []string{python, "-B", "-m", "peers", module}
		}
	}
	log.Printf("leaving out %s, which is not in %s; see environment.yml and -python", module, strings.Join(b.pythons, " or "))
	return nil
}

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
		cmd.Env, limits = append(cmd.Env, "OPENBLAS_NUM_THREADS=1"), limits[:1]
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
	return reply, p.replies.Decode(&reply)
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

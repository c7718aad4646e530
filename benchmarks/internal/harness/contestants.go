package harness

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The contestants: builds of the worker, and the Python libraries.
const (
	RFF      = "default" // this and the next two are build tags
	PureGo   = "purego"
	OpenBLAS = "openblas"
	Revision = "revision" // the worker of the commit given to SetRevision

	Sklearn      = "sklearn" // these are modules, but for PyTorch's second build
	NumPy        = "numpy"
	TorchMKL     = "torch"
	TorchGeneric = "torch's generic build"
	JAX          = "jax"
	ONNXRuntime  = "onnxruntime"
	LightGBM     = "lightgbm"
	CatBoost     = "catboost"
)

// SetRevision names the git revision whose worker is the contestant Revision.
func (b *Bench) SetRevision(name string) error {
	commit, err := exec.Command("git", "rev-parse", "--verify", "--short", "--end-of-options", name+"^{commit}").Output()
	if err != nil {
		return fmt.Errorf("git finds no commit %q: %w", name, err)
	}
	b.revision = strings.TrimSpace(string(commit))
	return nil
}

// command returns the command of a contestant, or nil if it cannot run here.
func (b *Bench) command(contestant string) (command []string, err error) {
	if command, known := b.commands[contestant]; known {
		return command, nil
	}
	switch contestant {
	case RFF, PureGo:
		command, err = b.buildWorker(".", contestant)
	case OpenBLAS:
		command = b.buildWithOpenBLAS()
	case Revision:
		command, err = b.buildRevision()
	default:
		command = b.findPython(contestant)
	}
	if err != nil {
		return nil, err
	}
	b.commands[contestant] = command
	return command, nil
}

// buildWorker builds the worker of the benchmarks module in a folder.
func (b *Bench) buildWorker(module, tag string) ([]string, error) {
	path := filepath.Join(b.dir, tag+".exe")
	if err := runTool("go", "build", "-C", module, "-tags", tag, "-o", path, "./worker"); err != nil {
		return nil, err
	}
	return []string{path}, nil
}

func (b *Bench) buildWithOpenBLAS() []string {
	command, err := b.buildWorker(".", OpenBLAS)
	if err != nil {
		log.Printf("leaving out OpenBLAS, which needs cgo and the library (Debian: libopenblas-dev): %.400s", err)
	}
	return command
}

// buildRevision builds that commit's own worker on its own library, from a copy of its tree.
func (b *Bench) buildRevision() ([]string, error) {
	if b.revision == "" {
		return nil, nil
	}
	tree, err := os.MkdirTemp(b.dir, "")
	if err != nil {
		return nil, err
	}
	archive := tree + ".tar"
	if err := runTool("git", "-C", "..", "archive", "-o", archive, b.revision); err != nil {
		return nil, err
	}
	if err := runTool("tar", "-xf", archive, "-C", tree); err != nil {
		return nil, err
	}
	return b.buildWorker(filepath.Join(tree, "benchmarks"), Revision)
}

func runTool(command ...string) error {
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, output)
	}
	return nil
}

// findPython returns the command of a library in the first interpreter that has it.
func (b *Bench) findPython(contestant string) []string {
	module := contestant
	probe := fmt.Sprintf("import importlib.util; assert importlib.util.find_spec(%q)", module)
	switch contestant {
	case TorchMKL:
		probe = "import torch; assert torch.backends.mkl.is_available()"
	case TorchGeneric:
		module = "torch"
		probe = "import torch; assert not torch.backends.mkl.is_available()"
	}
	for _, python := range b.pythons {
		if exec.Command(python, "-c", probe).Run() == nil {
			return []string{python, "-B", "-m", "peers", module}
		}
	}
	log.Printf("leaving out %s, which is not in %s; see README.md and -python", contestant, strings.Join(b.pythons, " or "))
	return nil
}

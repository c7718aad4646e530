package rff_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	kit "github.com/rff/rff/internal/testkit"
)

// readmeProgram returns the README's k-th Go program, counted from 0.
func readmeProgram(t *testing.T, k int) string {
	if _, err := exec.LookPath("go"); err != nil || testing.Short() {
		t.Skip("this needs the go command, and is not short")
	}
	readme := strings.ReplaceAll(string(kit.Must(os.ReadFile("README.md"))), "\r", "")
	const start = "package main\n"
	program, _, _ := strings.Cut(strings.Split(readme, "```go\n"+start)[1+k], "```")
	return start + program
}

// build returns a command that runs a program in a folder of its own.
func build(t *testing.T, program string) *exec.Cmd {
	dir := t.TempDir()
	source, binary := filepath.Join(dir, "main.go"), filepath.Join(dir, "main.exe")
	kit.Must(0, os.WriteFile(source, []byte(program), 0o600))
	if out, err := exec.Command("go", "build", "-o", binary, source).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	cmd := exec.Command(binary)
	cmd.Dir = dir
	cmd.Stderr = os.Stderr
	return cmd
}

func TestReadmeKernelProgramPrintsWhatItSays(t *testing.T) {
	program := readmeProgram(t, 0)
	out, err := build(t, program).Output()
	if err != nil || len(out) == 0 || !strings.Contains(program, "// "+string(out)) {
		t.Errorf("the program printed %q: %v", out, err)
	}
}

func TestReadmeTableProgramServes(t *testing.T) {
	program := readmeProgram(t, 1)
	listener := kit.Must(net.Listen("tcp", "127.0.0.1:0")) // to find a free port
	address := listener.Addr().String()
	kit.Must(0, listener.Close())

	customers := "plan,months,churn\n"
	for i := range 400 {
		plan, months, churn := []string{"basic", "plus", "pro"}[i%3], i%37, "no"
		if plan == "basic" && months < 12 {
			churn = "yes"
		}
		customers += fmt.Sprintf("%s,%d,%s\n", plan, months, churn)
	}
	server := build(t, strings.Replace(program, "localhost:8080", address, 1))
	server.Stdin = strings.NewReader(customers)
	kit.Must(0, server.Start())
	exited := make(chan error)
	go func() { exited <- server.Wait() }()

	const tries, pause = 1200, 100 * time.Millisecond
	var prediction struct{ Label string }
	for range tries {
		response, err := http.Post("http://"+address, "application/json", strings.NewReader(`{"plan": "basic", "months": 3}`))
		if err == nil {
			_ = json.NewDecoder(response.Body).Decode(&prediction) // a failure leaves no label
			_ = response.Body.Close()
			break
		}
		select {
		case err := <-exited:
			t.Fatalf("the program ended: %v", err)
		case <-time.After(pause):
		}
	}
	kit.Must(0, server.Process.Kill())
	<-exited
	if _, err := os.Stat(filepath.Join(server.Dir, "churn.rff")); err != nil || prediction.Label != "yes" {
		t.Errorf("the label is %q, and saving gave %v", prediction.Label, err)
	}
}

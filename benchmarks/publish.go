package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/rff/rff/benchmarks/internal/report"
)

const resultsFile = "results.json"

// keep puts a job's run in the data file. A partial run replaces only its own rows.
func keep(job string, run report.Run, partial bool) error {
	results, err := report.Load(resultsFile)
	if err != nil {
		return err
	}
	if !partial {
		delete(results, job)
	}
	results.Merge(job, run)
	return results.Save(resultsFile)
}

// publish rewrites the pages' tables and pictures from the data file.
func publish() error {
	pages, err := stalePages()
	if err != nil {
		return err
	}
	for path, page := range pages {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			return err
		}
	}
	if output, err := exec.Command("go", "run", "-C", "../examples/plots", ".").CombinedOutput(); err != nil {
		return fmt.Errorf("drawing the pictures: %w\n%s", err, output)
	}
	return nil
}

// stalePages returns the new text of each page whose tables differ from the data file.
func stalePages() (map[string]string, error) {
	results, err := report.Load(resultsFile)
	if err != nil {
		return nil, err
	}
	tables := map[string]string{"headline": headline(results), "machine": setting(results)}
	for _, j := range jobs {
		for _, t := range j.tables {
			tables[t.name] = t.Markdown(results[j.name].Rows)
		}
	}
	paths, err := filepath.Glob("../docs/*.md")
	if err != nil {
		return nil, err
	}
	stale := map[string]string{}
	for _, path := range append(paths, "README.md", "../README.md") {
		old, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		page, err := report.Fill(string(old), tables)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if page != string(old) {
			stale[path] = page
		}
	}
	return stale, nil
}

// machine describes this computer. Only Linux gives the name of the CPU.
func machine() string {
	text := fmt.Sprintf("%s/%s, %d CPUs", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	info, _ := os.ReadFile("/proc/cpuinfo")
	if name := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); name != nil {
		text += ", " + string(name[1])
	}
	return text
}

// setting lists the machines and the versions that the results come from.
func setting(results report.Results) string {
	var machines, versions []string
	for _, run := range results {
		machines = append(machines, run.Machine)
		versions = append(versions, run.Versions...)
	}
	distinct := func(all []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), "; ")
	}
	return fmt.Sprintf("- Machine: %s.\n- Versions: %s.\n", distinct(machines), distinct(versions))
}

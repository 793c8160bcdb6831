package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const rounds = 11

// tenants is a valid config of that many queues, in teams of fifty.
func tenants(queues int) string {
	var text strings.Builder
	text.WriteString("partitions:\n- name: default\n  queues:\n  - name: root\n    queues:\n")
	for i := 0; i < queues; i++ {
		if i%50 == 0 {
			fmt.Fprintf(&text, "    - name: team-%d\n      resources:\n        max: {vcore: 400, memory: 2Ti}\n      queues:\n", i)
			continue
		}
		fmt.Fprintf(&text, `      - name: queue-%[1]d
        submitacl: user%[1]d group%[1]d
        resources:
          guaranteed: {vcore: 500m, memory: 1Gi}
          max: {vcore: 8, memory: 32Gi}
        limits:
        - users: [user%[1]d]
          maxapplications: 10
`, i)
	}
	return text.String()
}

type runs struct {
	cpu     []time.Duration
	peakKiB int64
}

func (r *runs) add(command *exec.Cmd) {
	must(command.Output())
	state := command.ProcessState
	r.cpu = append(r.cpu, state.UserTime()+state.SystemTime())
	r.peakKiB = max(r.peakKiB, state.SysUsage().(*syscall.Rusage).Maxrss)
}

func (r *runs) median() time.Duration {
	slices.Sort(r.cpu)
	return r.cpu[len(r.cpu)/2].Round(time.Millisecond)
}

func bench(p plugin) {
	folder := must(os.MkdirTemp("", "yunikorn-bench"))
	defer os.RemoveAll(folder)
	for _, queues := range []int{5_000, 50_000} {
		file, text := filepath.Join(folder, "queues.yaml"), tenants(queues)
		must(0, os.WriteFile(file, []byte(text), 0o600))
		var ours, theirs runs
		for round := 0; round < rounds; round++ {
			ours.add(p.validate(file))
			theirs.add(exec.Command(must(os.Executable()), "load", file))
		}
		fmt.Printf("%d queues, %d KiB: plugin %v and %d MiB, YuniKorn %v and %d MiB, %.1f times faster\n",
			queues, len(text)/1024, ours.median(), ours.peakKiB/1024, theirs.median(), theirs.peakKiB/1024,
			float64(theirs.median())/float64(ours.median()))
	}
}

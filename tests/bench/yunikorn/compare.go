package main

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"os"
	"os/exec"
	"strings"

	"github.com/apache/yunikorn-core/pkg/common/configs"
	"github.com/apache/yunikorn-core/pkg/scheduler"
	"github.com/apache/yunikorn-core/pkg/scheduler/objects"
	"github.com/apache/yunikorn-core/pkg/scheduler/placement"
)

type plugin struct{ path, version string }

func (p plugin) validate(file string) *exec.Cmd {
	command := exec.Command(p.path, "scheduler", "validate", "-f", file, "--scheduler-version", p.version, "-o", "json")
	command.Env = []string{"KUBECONFIG=" + os.DevNull}
	return command
}

// A verdict is "invalid", or a checksum and how the config loads.
func (p plugin) verdict(text string) (verdict, detail string) {
	command := p.validate("-")
	command.Stdin = strings.NewReader(text)
	var stderr strings.Builder
	command.Stderr = &stderr
	output, _ := command.Output() // an invalid config exits 1
	var answer struct {
		Valid    bool
		Checksum string
		Errors   []struct{ Message string }
		Warnings []struct{ Effect string }
	}
	if json.Unmarshal(output, &answer) != nil {
		return "no answer", stderr.String()
	}
	if !answer.Valid {
		return "invalid", fmt.Sprint(answer.Errors)
	}
	effects := map[string]bool{}
	for _, warning := range answer.Warnings {
		effects[warning.Effect] = true
	}
	for _, effect := range []string{"start-fails", "rules-dropped"} {
		if effects[effect] {
			return answer.Checksum + " " + effect, ""
		}
	}
	return answer.Checksum + " loads", ""
}

func realVerdict(text string) (verdict, detail string) {
	config, err := configs.LoadSchedulerConfigFromByteArray([]byte(text))
	if err != nil {
		return "invalid", err.Error()
	}
	if _, err := scheduler.NewClusterContext("rm", "queues", []byte(text)); err != nil {
		return config.Checksum + " start-fails", err.Error()
	}
	for _, partition := range config.Partitions {
		if err := buildRules(partition.PlacementRules); err != nil {
			return config.Checksum + " rules-dropped", err.Error()
		}
	}
	return config.Checksum + " loads", ""
}

func buildRules(rules []configs.PlacementRule) error {
	return placement.NewPlacementManager(nil, func(string) *objects.Queue { return nil }, true).UpdateRules(rules)
}

func compare(p plugin, count, seed int) bool {
	agreed, outcomes := 0, map[string]int{}
	for i := 0; i < count; i++ {
		text := generate(rand.New(rand.NewSource(int64(seed)<<32 + int64(i))))
		wanted, why := realVerdict(text)
		outcomes[wanted[strings.LastIndex(wanted, " ")+1:]]++
		if got, ourWhy := p.verdict(text); got == wanted {
			agreed++
		} else {
			fmt.Printf("config %d: %q\n  YuniKorn: %s %q\n  plugin:   %s %q\n", i, text, wanted, why, got, ourWhy)
		}
	}
	fmt.Printf("%s: %d of %d agree; YuniKorn's answers: %v\n", p.version, agreed, count, outcomes)
	return agreed == count
}

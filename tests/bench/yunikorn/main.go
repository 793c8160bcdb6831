// Command yunikorn holds `kubectl bluegreen scheduler validate` against YuniKorn's own loader.
//
//	go run . compare PLUGIN VERSION [COUNT [SEED]]   verdicts, checksums and loading, on generated configs
//	go run . bench PLUGIN VERSION                    CPU time and memory, side by side
//
// VERSION names the release of yunikorn-core that this program is built with.
package main

import (
	"fmt"
	"os"
	"strconv"

	"github.com/apache/yunikorn-core/pkg/common/configs"
	"github.com/apache/yunikorn-core/pkg/log"
	"go.uber.org/zap"
)

func main() {
	quiet := zap.NewProductionConfig()
	log.InitializeLogger(zap.NewNop(), &quiet)

	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "load": // the other side of bench, as a process of its own
		fmt.Println(must(configs.LoadSchedulerConfigFromByteArray(must(os.ReadFile(args[1])))).Checksum)
	case len(args) == 3 && args[0] == "bench":
		bench(plugin{args[1], args[2]})
	case len(args) >= 3 && args[0] == "compare":
		if !compare(plugin{args[1], args[2]}, number(args, 3, 3000), number(args, 4, 1)) {
			os.Exit(1)
		}
	default:
		fmt.Fprintln(os.Stderr, "usage: compare PLUGIN VERSION [COUNT [SEED]] | bench PLUGIN VERSION")
		os.Exit(2)
	}
}

func number(args []string, index, fallback int) int {
	if index >= len(args) {
		return fallback
	}
	return must(strconv.Atoi(args[index]))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
